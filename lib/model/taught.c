#include "lib/model/taught.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

// A value also teaches those near it, so that new data of the same kind is not refused for being
// slightly the largest yet. Near is within a share of its distance from the centre, and at least
// within a share of a vector's range, or so many pixels of flow.
static const double NEAR_SHARE = 0.05, NEAR_SHARE_OF_RANGE = 0.01, NEAR_PIXELS = 0.5;

// Terms are numbered modality * MOST_FRAMES + time.
enum { TERM_NUMBERS = MOST_MODALITIES * MOST_FRAMES };

typedef struct {
    char text[MODALITY_NAME_SIZE + sizeof "15"];
} TermName;

static TermName term_name(const Config *config, int term)
{
    TermName name;
    snprintf(name.text, sizeof name.text, "%s%u", config->modalities[term / MOST_FRAMES].name,
             (unsigned)term % MOST_FRAMES);
    return name;
}

static bool has_term(const TermSet *set, int term)
{
    return set->times[term / MOST_FRAMES] >> term % MOST_FRAMES & 1;
}

static bool term_exists(const Config *config, int term)
{
    return term / MOST_FRAMES < config->modality_count &&
           term % MOST_FRAMES < config->modalities[term / MOST_FRAMES].times;
}

static bool is_flow(const Modality *modality)
{
    return modality->channels == FLOW_CHANNELS && !strcmp(modality->name, "flow");
}

// How many of the modality's values have their ranges recorded.
static int range_count(const Modality *modality)
{
    return modality->kind == KIND_VECTOR ? modality->codes : is_flow(modality) ? FLOW_CHANNELS : 0;
}

// Recorded poses past the range take the codes at its ends, so those state no particular value.
static bool is_clamped_pose(const Config *config, Token token)
{
    const Modality *modality = &config->modalities[token.modality];
    return token.slot &&
           (token.code == 0 || token.code == modality_vocabulary(config, modality) - 1) &&
           !strcmp(modality->name, "camera");
}

// Writes the values that the token states, and returns how many. They are numbered from slot - 1.
static int token_values(const Model *model, Token token, float *values)
{
    const Modality *modality = &model->config.modalities[token.modality];
    if (token.slot && modality->kind == KIND_VECTOR) {
        *values = vector_value(&model->config, modality, token.slot - 1, token.code);
        return 1;
    }
    if (token.slot != 1 || !is_flow(modality) || !model->flow_vectors)
        return 0;
    memcpy(values, model->flow_vectors[token.code], sizeof *model->flow_vectors);
    return FLOW_CHANNELS;
}

void taught_clear(Taught *taught)
{
    *taught = (Taught){.recorded = true};
    for (int m = 0; m < MOST_MODALITIES; m++)
        for (int i = 0; i < MOST_CODES; i++)
            taught->ranges[m][i] = (ValueRange){INFINITY, -INFINITY};
}

bool taught_knows(const Taught *taught, int modality)
{
    for (int term = 0; term < TERM_NUMBERS; term++)
        if (taught->after[term].times[modality])
            return true;
    return false;
}

bool taught_takes(const Config *config, int modality)
{
    return config->taught.waived ? !config->modalities[modality].untrained
                                 : taught_knows(&config->taught, modality);
}

bool taught_is_blank(const Taught *taught)
{
    for (int m = 0; m < MOST_MODALITIES; m++)
        if (taught_knows(taught, m))
            return false;
    return true;
}

static void widen(ValueRange *range, ValueRange other)
{
    *range = (ValueRange){fminf(range->low, other.low), fmaxf(range->high, other.high)};
}

static void note_values(Taught *taught, const Model *model, Token token)
{
    const Modality *modality = &model->config.modalities[token.modality];
    float values[FLOW_CHANNELS];
    int count = is_clamped_pose(&model->config, token) ? 0 : token_values(model, token, values);
    for (int i = 0, index = token.slot - 1; i < count; i++, index++) {
        double least = modality->kind == KIND_GRID
                           ? NEAR_PIXELS
                           : NEAR_SHARE_OF_RANGE * fabs(modality->range[index]);
        float near = (float)fmax(NEAR_SHARE * fabs(values[i] - modality->centre[index]), least);
        widen(&taught->ranges[token.modality][index],
              (ValueRange){values[i] - near, values[i] + near});
    }
}

void taught_note(Taught *taught, const Model *model, const Token *tokens, const float *weights,
                 int count)
{
    while (count && !weights[count - 1]) // nothing learns from these
        count--;
    TermSet before = {0};
    int noted = -1; // the term that was last noted, unless `before` has grown since
    for (int i = 0; i < count; i++) {
        int term = tokens[i].modality * MOST_FRAMES + tokens[i].time;
        noted = has_term(&before, term) ? noted : -1;
        term_set_add(&before, tokens[i]);
        note_values(taught, model, tokens[i]);
        if (!weights[i] || term == noted)
            continue;
        noted = term;
        for (int m = 0; m < MOST_MODALITIES; m++) {
            taught->after[term].times[m] |= before.times[m];
            taught->without[term].times[m] |= ~before.times[m];
        }
    }
}

void taught_merge(Taught *taught, const Taught *other)
{
    for (int m = 0; m < MOST_MODALITIES; m++) {
        for (int term = 0; term < TERM_NUMBERS; term++) {
            taught->after[term].times[m] |= other->after[term].times[m];
            taught->without[term].times[m] |= other->without[term].times[m];
        }
        for (int i = 0; i < MOST_CODES; i++)
            widen(&taught->ranges[m][i], other->ranges[m][i]);
        if (!*taught->columns[m])
            memcpy(taught->columns[m], other->columns[m], COLUMNS_SIZE);
    }
}

// `times` are the times of modality `m` that are at fault.
static int refuse_order(const Config *config, int term, const char *relation, int m, unsigned times)
{
    TermName asked = term_name(config, term);
    TermName other = term_name(config, m * MOST_FRAMES + __builtin_ctz(times));
    if (config->tables)
        return FAIL("the model's authors never ask it for %s %s %s", asked.text, relation,
                    other.text);
    return FAIL("the model never learned to predict %s %s %s; psi-train --init teaches that, with "
                "a --layout that lists %s %s %s",
                asked.text, relation, other.text, asked.text, relation, other.text);
}

int taught_check_question(const Config *config, Token token, const TermSet *before)
{
    const Taught *taught = &config->taught;
    int term = token.modality * MOST_FRAMES + token.time;
    if (!has_term(&taught->after[term], term) && config->tables)
        return FAIL("the model's authors never ask it for %s", term_name(config, term).text);
    if (!has_term(&taught->after[term], term))
        return FAIL("the model never learned to predict %s; psi-train --init teaches that, from "
                    "records that hold it and a layout that asks for it",
                    term_name(config, term).text);
    for (int m = 0; m < config->modality_count; m++) {
        const Modality *modality = &config->modalities[m];
        unsigned all = (1U << modality->times) - 1;
        unsigned unknown = before->times[m] & ~taught->after[term].times[m];
        unsigned lacking = all & ~before->times[m] & ~taught->without[term].times[m];
        if (unknown)
            return refuse_order(config, term, "after", m, unknown);
        // A vector only narrows down what may happen, so a prompt may always leave it out.
        if (lacking && modality->kind != KIND_VECTOR)
            return refuse_order(config, term, "without", m, lacking);
    }
    return 0;
}

// A modality that was never seen has no range, and taught_check_question names that cause.
static int check_range(const Modality *modality, ValueRange range, double value, double rounding)
{
    if (range.low > range.high || (value >= range.low - rounding && value <= range.high + rounding))
        return 0;
    if (modality->axis_angle)
        return FAIL(
            "this model takes only a still camera, since its authors state neither the axes "
            "nor the unit of a move");
    if (range.low == -range.high)
        return FAIL("%.4g is past %.4g, the most that the model was trained on; psi-train --init "
                    "teaches it more",
                    value, range.high);
    return FAIL("%.4g is outside %.4g to %.4g, which the model was trained on; psi-train --init "
                "teaches it more",
                value, range.low, range.high);
}

static double half_code(const Config *config, const Modality *modality, int index)
{
    return fabs(modality->range[index]) / modality_vocabulary(config, modality);
}

int taught_check_value(const Config *config, const Modality *modality, int index, double value)
{
    double reach = fabs(modality->range[index]), rounding = half_code(config, modality, index);
    if (fabs(value - modality->centre[index]) > reach + rounding)
        return FAIL("%g is past the model's range of %g", value, reach);
    ValueRange range = config->taught.ranges[modality - config->modalities][index];
    return config->taught.waived ? 0 : check_range(modality, range, value, rounding);
}

int taught_check_token(const Model *model, Token token)
{
    const Config *config = &model->config;
    const Modality *modality = &config->modalities[token.modality];
    if (is_clamped_pose(config, token))
        return FAIL("value %d of 'camera' is at or past %g, where the model's codes end",
                    token.slot, fabs(modality->range[token.slot - 1]));
    float values[FLOW_CHANNELS];
    int count = token_values(model, token, values);
    for (int i = 0, index = token.slot - 1; i < count; i++, index++)
        if (check_range(modality, config->taught.ranges[token.modality][index], values[i],
                        half_code(config, modality, index)) < 0)
            return FAIL_IN("value %d of '%s'", index + 1, modality->name);
    return 0;
}

static void assume_taught(Config *config)
{
    Taught *taught = &config->taught;
    taught->recorded = false;
    memset(taught->without, UINT8_MAX, sizeof taught->without);
    for (int m = 0; m < config->modality_count; m++) {
        const Modality *modality = &config->modalities[m];
        for (int term = 0; !modality->untrained && term < TERM_NUMBERS; term++)
            if (term_exists(config, term) && !config->modalities[term / MOST_FRAMES].untrained)
                taught->after[term].times[m] = (1U << modality->times) - 1;
        for (int i = 0; !modality->untrained && i < range_count(modality); i++) {
            double reach = is_flow(modality) ? config_side(config)
                                             : fabs(modality->range[i]) * (1 - modality->unseen);
            taught->ranges[m][i] = (ValueRange){(float)(modality->centre[i] - reach),
                                                (float)(modality->centre[i] + reach)};
        }
    }
}

static int read_terms(TermSet *set, const Config *config, const json_t *names)
{
    size_t found = 0;
    for (int term = 0; term < TERM_NUMBERS; term++) {
        for (size_t i = 0; term_exists(config, term) && i < json_array_size(names); i++) {
            const char *name = json_string_value(json_array_get(names, i));
            if (name && !strcmp(name, term_name(config, term).text)) {
                set->times[term / MOST_FRAMES] |= 1U << term % MOST_FRAMES;
                found++;
            }
        }
    }
    return json_is_array(names) && found == json_array_size(names)
               ? 0
               : FAIL("'after' and 'always_after' must list terms of the model");
}

static int read_term(Config *config, int term, const json_t *json)
{
    TermSet *after = &config->taught.after[term], always = {0};
    TRY(read_terms(after, config, json_object_get(json, "after")));
    TRY(read_terms(&always, config, json_object_get(json, "always_after")));
    after->times[term / MOST_FRAMES] |= 1U << term % MOST_FRAMES;
    for (int m = 0; m < MOST_MODALITIES; m++)
        config->taught.without[term].times[m] = ~always.times[m];
    return 0;
}

static int read_ranges(ValueRange *ranges, const Modality *modality, const json_t *list)
{
    for (int i = 0; list && i < range_count(modality); i++) {
        json_t *pair = json_array_get(list, i);
        double low = INFINITY, high = -INFINITY;
        if (!json_is_null(pair) && (json_unpack(pair, "[FF!]", &low, &high) < 0 || low > high))
            return FAIL("'%s' needs the lowest and the highest of each value", modality->name);
        ranges[i] = (ValueRange){(float)low, (float)high};
    }
    return 0;
}

int taught_parse(Config *config, const json_t *json)
{
    taught_clear(&config->taught);
    if (!json) {
        assume_taught(config);
        return 0;
    }
    const json_t *terms = json_object_get(json, "terms"), *ranges = json_object_get(json, "ranges");
    if (!json_is_object(terms) || !json_is_object(ranges))
        return FAIL("it must have the objects 'terms' and 'ranges'");
    for (int term = 0; term < TERM_NUMBERS; term++) {
        const json_t *entry = json_object_get(terms, term_name(config, term).text);
        if (entry && term_exists(config, term))
            TRY(read_term(config, term, entry));
    }
    for (int m = 0; m < config->modality_count; m++) {
        const char *name = config->modalities[m].name;
        TRY(read_ranges(config->taught.ranges[m], &config->modalities[m],
                        json_object_get(ranges, name)));
        const json_t *columns = json_object_get(json_object_get(json, "columns"), name);
        if (columns && (!json_is_string(columns) || json_string_length(columns) >= COLUMNS_SIZE))
            return FAIL("the columns of '%s' must be a text of under %d bytes", name, COLUMNS_SIZE);
        if (columns)
            snprintf(config->taught.columns[m], COLUMNS_SIZE, "%s", json_string_value(columns));
    }
    return 0;
}

static json_t *term_json(const Config *config, int term)
{
    json_t *after = json_array(), *always = json_array();
    for (int other = 0; other < TERM_NUMBERS; other++) {
        if (other == term || !has_term(&config->taught.after[term], other))
            continue;
        json_array_append_new(after, json_string(term_name(config, other).text));
        if (!has_term(&config->taught.without[term], other))
            json_array_append_new(always, json_string(term_name(config, other).text));
    }
    return json_pack("{s:o,s:o}", "after", after, "always_after", always);
}

static json_t *ranges_json(const ValueRange *ranges, int count)
{
    json_t *list = json_array();
    for (const ValueRange *range = ranges; range < ranges + count; range++)
        json_array_append_new(list, range->low <= range->high
                                        ? json_pack("[ff]", range->low, range->high)
                                        : json_null());
    return list;
}

json_t *taught_json(const Config *config)
{
    json_t *terms = json_object(), *ranges = json_object(), *columns = NULL;
    for (int term = 0; term < TERM_NUMBERS; term++)
        if (has_term(&config->taught.after[term], term))
            json_object_set_new(terms, term_name(config, term).text, term_json(config, term));
    for (int m = 0; m < config->modality_count; m++) {
        int count = range_count(&config->modalities[m]);
        if (count)
            json_object_set_new(ranges, config->modalities[m].name,
                                ranges_json(config->taught.ranges[m], count));
        if (*config->taught.columns[m])
            json_object_set_new(columns = columns ? columns : json_object(),
                                config->modalities[m].name, json_string(config->taught.columns[m]));
    }
    return json_pack("{s:o,s:o,s:o*}", "terms", terms, "ranges", ranges, "columns", columns);
}
