// The table's compound operations, made of its simple ones, for wherever nothing fuses them.
#pragma once

#include "kernels/train.h"

static inline void stepwise_product(const Kernels *self, void *out, const NormedProduct *p,
                                    Finish finish)
{
    self->norm(p->normed, p->in, p->gain, p->epsilon, p->rows, p->width);
    self->linear(out, p->normed, p->matrix, p->rows, finish);
}

static inline void stepwise_project(const Kernels *self, const Projection *out,
                                    const NormedProduct *product)
{
    stepwise_product(self, out->qkv, product, FINISH_STORE);
    self->rotate(out->queries, out->qkv, out->places, out->gains, out->turns, product->epsilon,
                 product->rows, out->heads);
}

static inline void stepwise_expand(const Kernels *self, void *out, const NormedProduct *product)
{
    stepwise_product(self, out, product, FINISH_GELU);
}

static inline void stepwise_widening(const Kernels *self, void *out, const Widening *w, bool up)
{
    Multiplication product = {out,     self->operand, {w->in},  {w->weights, up},
                              w->rows, w->hidden,     w->width, 1};
    self->train->product(&product);
}

static inline void stepwise_widen(const Kernels *self, const Widening *w)
{
    stepwise_widening(self, w->preactivation, w, true);
    self->train->gelu(w->out, w->preactivation, (size_t)w->rows * w->hidden);
}

static inline void stepwise_widen_backward(const Kernels *self, const Widening *w)
{
    stepwise_widening(self, w->out, w, false);
    self->train->gelu_backward(w->out, w->preactivation, w->preactivation,
                               (size_t)w->rows * w->hidden);
}
