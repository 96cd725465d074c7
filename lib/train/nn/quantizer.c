#include "lib/train/nn/linear.h"
#include "lib/train/nn/quantizer_state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WHOLE_DRAWS = 2 }; // besides its share of the draws, keeping every code gets this many

// Below about its square root, an error's loss is quadratic, and above that linear.
static const float LOSS_EPSILON = 3e-4F;

int quantizer_draw_kept(const Modality *modality, Random *random)
{
    int kept = 1 + random_below(random, modality->codes + WHOLE_DRAWS);
    return kept < modality->codes ? kept : modality->codes;
}

// A preview that is one mean is what a first code is read by; a small picture only orders the
// codes.
static float loss_weight(const Autoencoder *coder, NetKind kind)
{
    return kind == NET_PREVIEW && net_preview_side(&coder->config, coder->modality) > 1 ? 0.1F : 1;
}

static double row_flops(const Autoencoder *coder)
{
    double flops = 0;
    for (NetKind kind = 0; kind < NET_KINDS; kind++)
        flops += net_pass_flops(&coder->nets[kind]);
    return flops;
}

static Cost cost(const Learner *learner, Workload workload)
{
    const Autoencoder *coder = (const Autoencoder *)learner;
    size_t each = 2 * sizeof(float) + format_size(learner->device.kernels->operand);
    return (Cost){each * learner->parameters.count + autoencoder_work_bytes(coder, workload.items),
                  row_flops(coder) * (double)workload.items};
}

static void refresh(Learner *learner)
{
    cast_to_operands(learner->device.kernels, ((Autoencoder *)learner)->weights,
                     learner->parameters.values, learner->parameters.count);
}

static int start(Learner *learner, const Model *model, uint64_t seed)
{
    Autoencoder *coder = (Autoencoder *)learner;
    Device *device = &learner->device;
    TRY(parameters_allocate(&learner->parameters, device));
    NEED(coder->weights =
             device_new(device, learner->parameters.count * format_size(device->kernels->operand)));
    for (NetPass *net = coder->nets; net < coder->nets + NET_KINDS; net++) {
        net->weights = coder->weights;
        bool fresh = !model || (net->shape.kind == NET_PREVIEW &&
                                !net_is_stored(&net->shape, &model->tensors));
        TRY(net_pass_start(net, fresh ? NULL : &model->tensors, seed));
    }
    refresh(learner);
    return flow_table_start(coder);
}

static Fsq rounding(const Autoencoder *coder, const PictureBatch *batch)
{
    Fsq fsq = {batch->pictures * config_patches(&coder->config), coder->modality->codes,
               coder->config.digits, .kept = coder->rows.kept, .smooth = batch->smooth};
    memcpy(fsq.levels, coder->config.levels, fsq.digits * sizeof *fsq.levels);
    return fsq;
}

static void forward(const Autoencoder *coder, const Fsq *fsq)
{
    const Training *train = coder->work.kernels->train;
    const float *const targets[NET_KINDS] = {
        [NET_DECODER] = coder->rows.targets, [NET_PREVIEW] = coder->rows.previews};
    net_pass_forward(&coder->nets[NET_ENCODER], coder->rows.inputs, fsq->rows, coder->config.grid);
    train->fsq(coder->digits, coder->nets[NET_ENCODER].output, fsq);
    for (NetKind kind = NET_DECODER; kind <= NET_PREVIEW; kind++) {
        const NetPass *net = &coder->nets[kind];
        net_pass_forward(net, coder->digits, fsq->rows, coder->config.grid);
        train->charbonnier(coder->losses[kind], coder->d_outputs[kind], net->output, targets[kind],
                           LOSS_EPSILON, loss_weight(coder, kind), fsq->rows, net->shape.outputs);
    }
}

// Each net is the bucket of its own number.
static int backward(const Autoencoder *coder, const Fsq *fsq, BucketHook hook)
{
    const Kernels *kernels = coder->work.kernels;
    const NetPass *encoder = &coder->nets[NET_ENCODER];
    clear_floats(kernels, coder->d_digits, (size_t)fsq->rows * encoder->shape.outputs);
    for (int kind = NET_PREVIEW; kind >= NET_DECODER; kind--) {
        net_pass_backward(&coder->nets[kind], coder->d_digits, coder->d_outputs[kind], fsq->rows,
                          coder->config.grid);
        TRY(bucket_ready(hook, kind));
    }
    kernels->train->fsq_backward(coder->d_outputs[NET_ENCODER], coder->d_digits, encoder->output,
                                 fsq);
    net_pass_backward(encoder, NULL, coder->d_outputs[NET_ENCODER], fsq->rows, coder->config.grid);
    return bucket_ready(hook, NET_ENCODER);
}

static int tally(Autoencoder *coder, int rows, Totals *totals)
{
    for (NetKind kind = NET_DECODER; kind <= NET_PREVIEW; kind++) {
        TRY(device_read(&coder->work, coder->host_losses, coder->losses[kind],
                        rows * sizeof(float)));
        double sum = 0, known = 0;
        for (int row = 0; row < rows; row++) {
            if (autoencoder_knows(coder, row)) {
                sum += coder->host_losses[row];
                known++;
            }
        }
        totals->loss += loss_weight(coder, kind) * sum;
        totals->weight += kind == NET_DECODER ? known : 0;
        totals->tallies[kind - NET_DECODER].loss += sum;
        totals->tallies[kind - NET_DECODER].count += known;
    }
    totals->items += rows;
    totals->flops += rows * row_flops(coder);
    return 0;
}

static int run(Autoencoder *coder, const PictureBatch *batch, Totals *totals,
               const BucketHook *learning)
{
    if (batch->pictures < 1)
        return FAIL("a batch has no pictures");
    TRY(autoencoder_stage(coder, batch));
    Fsq fsq = rounding(coder, batch);
    forward(coder, &fsq);
    if (learning) {
        TRY(backward(coder, &fsq, *learning));
        flow_table_collect(coder, fsq.rows);
    }
    return tally(coder, fsq.rows, totals);
}

static int learn(Learner *learner, const void *batch, Totals *totals, BucketHook hook)
{
    return run((Autoencoder *)learner, batch, totals, &hook);
}

static int evaluate(Learner *learner, const void *batch, Totals *totals)
{
    return run((Autoencoder *)learner, batch, totals, NULL);
}

static int export_tensors(Learner *learner, TensorSink sink)
{
    Autoencoder *coder = (Autoencoder *)learner;
    const Parameters *parameters = &learner->parameters;
    for (int tensor = 0; tensor < parameters->tensor_count; tensor++)
        TRY(parameters_export(parameters, tensor, parameter_values(parameters, tensor), sink));
    return coder->flow_samples.patches ? flow_table_export(coder, sink) : 0;
}

static void close_coder(Learner *learner)
{
    Autoencoder *coder = (Autoencoder *)learner;
    device_free(&coder->work);
    arena_free(&coder->host);
    device_free(&learner->device);
    parameters_free(&learner->parameters);
    free(coder);
}

static int list_nets(Autoencoder *coder, const char *modality)
{
    Learner *learner = &coder->learner;
    int index = config_modality(&coder->config, modality);
    TRY(index);
    coder->modality = &coder->config.modalities[index];
    if (!modality_has_nets(coder->modality))
        return FAIL("'%s' is not a grid of patches, so it has no quantizer to train", modality);
    for (NetKind kind = 0; kind < NET_KINDS; kind++) {
        Net shape = net_of(&coder->config, coder->modality, kind);
        int stride = kind == NET_ENCODER ? shape.inputs : coder->nets[NET_ENCODER].shape.outputs;
        coder->nets[kind] = (NetPass){shape, stride, learner->device.kernels};
        TRY(net_pass_list(&coder->nets[kind], &learner->parameters, &learner->device.arena));
    }
    snprintf(learner->tally_names[learner->tally_count++], TALLY_NAME_SIZE, "%s", modality);
    snprintf(learner->tally_names[learner->tally_count++], TALLY_NAME_SIZE, "preview");
    return 0;
}

Learner *quantizer_learner(const Config *config, const char *modality, const Kernels *kernels)
{
    static const LearnerMethods METHODS = {cost,     start,          refresh,    learn,
                                           evaluate, export_tensors, close_coder};
    Autoencoder *coder = allocate_zeroed(sizeof *coder);
    if (!coder)
        return NULL;
    coder->learner.methods = &METHODS;
    coder->learner.device.kernels = coder->work.kernels = kernels;
    coder->config = *config;
    if (list_nets(coder, modality) < 0) {
        close_coder(&coder->learner);
        return NULL;
    }
    return &coder->learner;
}
