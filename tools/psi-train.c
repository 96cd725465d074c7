#include "kernels/pool.h"
#include "tools/common/model_options.h"
#include "tools/common/train_options.h"
#include "tools/common/train_report.h"

#include <limits.h>
#include <signal.h>
#include <string.h>

enum { LEAST_CONTEXT = 17 }; // a pointer and 16 codes

static TrainSettings s = UNSET_SETTINGS;

static const Option OPTIONS[] = {
    {"quantizer", OPTION_TEXT, (void *)&s.quantizer, "MODALITY", NULL,
     "train the quantizer of rgb, flow or another grid, in place of a transformer"},
    {"field", OPTION_TEXT, (void *)&s.field, "NAME", NULL,
     "the field that it learns from; if not given, frames for rgb, or else the modality's name"},
    {"channels", OPTION_INT, &s.declaration.values, "N", NULL,
     "it is a grid of your own, with N values a pixel", 1, MOST_CHANNELS},
    {"range", OPTION_NUMBERS, &s.declaration.ranges, "LOW,HIGH", NULL,
     "the usual range of those values", 2, 2},
    {"codes", OPTION_INT, &s.declaration.codes, "N", NULL,
     "the quantizer's codes a patch; if not given, the model's, or else 1 for depth and 2 for "
     "others",
     1, MOST_CODES},
    {"preset", OPTION_CHOICE, &s.preset, PRESET_CHOICES, NULL,
     "the size of a new transformer or quantizer; if not given, that of --model"},
    {"init", OPTION_PATH, (void *)&s.init, "FILE", NULL, "fine-tune this model"},
    {"resume", OPTION_FLAG, &s.resume, .help = "continue the run in DIR, or begin it"},
    {"branch", OPTION_PATH, (void *)&s.branch, "FILE", NULL,
     "continue from another run's checkpoint, and leave that run as it is"},
    {"force", OPTION_FLAG, &s.force, .help = "replace the run in DIR"},
    {"evaluate", OPTION_FLAG, &s.evaluate, .help = "only print the loss of --model on the input"},
    {"decoy", OPTION_FLAG, &s.world.decoy,
     .help = "with --evaluate, take each frame 0 from another file's clip"},
    {"dry-run", OPTION_FLAG, &s.dry_run, .help = "only print the run's size, and whether it fits"},
    {"gpus", OPTION_INT, &s.gpus, "N", NULL, "with --dry-run, plan for N GPUs", 1, 1 << 16,
     .unnoted = true},
    {"memory", OPTION_FLOAT, &s.memory, "GIB", NULL,
     "memory of each rank; if not given, what it has, or 78, as on an H100, for --gpus where there "
     "is none",
     0.001, 1e6, .unnoted = true},

    {"steps", OPTION_INT, &s.schedule.steps, "N", NULL, "end at step N", 1, INT_MAX},
    {"time", OPTION_FLOAT, &s.schedule.seconds, "SECONDS", NULL,
     "end after this much training in all", 0.001, 1e9},
    {"warmup", OPTION_INT, &s.schedule.warmup, "N", NULL,
     "steps in which the rate rises; if not given, a tenth of them, up to 100", 0, INT_MAX},
    {"decay", OPTION_FLOAT, &s.schedule.decay, "SHARE", "0.4",
     "the last part of the run, in which the rate falls to zero", 0, 1},
    {"optimizer", OPTION_CHOICE, &s.optimizer, OPTIMIZER_CHOICES, NULL,
     "the rule for hidden matrices, muon if not given; the rest takes AdamW"},
    {"rate", OPTION_FLOAT, &s.rate, "R", NULL,
     "peak learning rate of those matrices, which the other rates follow", 1e-12, 1e30},
    {"weight-decay", OPTION_FLOAT, &s.weight_decay, "F", "1", "factor on the usual weight decays",
     0, 1000},
    {"clip", OPTION_FLOAT, &s.clip, "NORM", "1", "limit on the gradient's norm; 0 for none", 0,
     1e9},
    {"batch", OPTION_INT, &s.batch, "N", NULL, "sequences or pictures in a step, over all ranks", 1,
     1 << 20},
    {"micro-batch", OPTION_INT, &s.micro_batch, "N", NULL,
     "most sequences in one pass; if not given, as many as fit and help", 1, 1 << 12},
    {"recompute", OPTION_FLAG, &s.recompute,
     .help = "save memory by recomputing each layer, even if the run fits without"},

    {"layout", OPTION_TEXT, (void *)&s.world.mixing.mix, "TERMS", NULL,
     "a layout or a mix of them, as in psi-seq --train", .letter = 'l'},
    {"frames", OPTION_INT, &s.world.mixing.frames, "N", NULL,
     "frames that a new model knows, and the most in a sequence of the default mix", 1,
     MOST_FRAMES},
    {"context", OPTION_INT, &s.world.context, "N", "24576", "cut sequences at N tokens",
     LEAST_CONTEXT, 1 << 20},
    WEIGHT_OPTIONS(&s.world.mixing),
    {"feature-dropout", OPTION_FLOAT, &s.world.feature_dropout, "SHARE", "0.2",
     "of the features that each token carries, hidden at random", 0, 0.9},
    {"shuffle", OPTION_FLOAT, &s.shuffle, "MIB", "256",
     "data to shuffle at a time; twice as much is held", 0.001, 1 << 16},

    {"validate", OPTION_TEXTS, &s.validation, "FILE", NULL, "a held-out shard", .unnoted = true},
    {"validate-every", OPTION_INT, &s.validate_every, "N", NULL,
     "steps between validations; if not given, a tenth of the run, and at least 100", 1, INT_MAX},
    {"validate-count", OPTION_INT, &s.validate_count, "N", NULL,
     "sequences to score; if not given, 8 batches, or all with --evaluate", 1, INT_MAX},
    {"save-every", OPTION_INT, &s.save_every, "N", NULL,
     "steps between checkpoints; if not given, five minutes, or more if saving is slow", 1,
     INT_MAX},
    MODEL_OPTIONS(&s.model),
    {0},
};

static Trainer trainer;
static const Option *parsed;
static atomic_bool stop;

static int check_start(void)
{
    if ((s.init != NULL) + (s.branch != NULL) + (s.model.path || s.preset >= 0) > 1)
        return FAIL("--init and --branch bring their own model, and go with no other");
    if (s.resume && s.force)
        return FAIL("--resume does not go with --force");
    if (s.evaluate && (s.preset >= 0 || s.branch || s.resume || s.validation.count))
        return FAIL("--evaluate takes a model from --model, and its shards as arguments");
    return 0;
}

static int check_quantizer(const Option *options)
{
    static const char *const FOR_TRANSFORMERS[] = {"layout",
                                                   "frames",
                                                   "context",
                                                   "decoy",
                                                   "recompute",
                                                   "first-code-weight",
                                                   "first-frame-weight"};
    for (const Option *option = options; s.quantizer && option->type; option++)
        for (size_t i = 0; option->given && i < COUNT_OF(FOR_TRANSFORMERS); i++)
            if (!strcmp(option->name, FOR_TRANSFORMERS[i]))
                return FAIL("--%s does not go with --quantizer", option->name);
    if (declaration_given(&s.declaration) && (!s.quantizer || s.init || s.branch || s.evaluate))
        return FAIL("--channels, --range and --codes need a --quantizer that starts afresh");
    return s.field && !s.quantizer ? FAIL("--field needs --quantizer") : 0;
}

static int check(Run *run)
{
    Mix mix;
    if (s.world.mixing.mix && mix_parse(&mix, s.world.mixing.mix) < 0)
        return FAIL_IN("--layout");
    if (s.evaluate && run->output_path)
        return FAIL("--evaluate writes to standard output, and takes no -o");
    if (run->output_path ? !*run->output_path : s.resume || !(s.evaluate || s.dry_run))
        return FAIL("-o DIR must name the run's directory");
    if ((s.world.decoy && !s.evaluate) || (s.gpus && !s.dry_run))
        return FAIL("--decoy needs --evaluate, and --gpus needs --dry-run (mpirun starts ranks)");
    if (s.validation.count && !are_shards(s.validation))
        return FAIL("--validate must name a regular file, since it is read again and again");
    TRY(check_quantizer(run->options));
    return check_start();
}

// Other tools fall back to the CPU, but there a job's hours on a GPU would be spent for nothing.
static int open_model(Model *model, const char *path)
{
    pool_start(s.model.threads);
    bool fell_back = false;
    const Kernels *kernels = device_choose((DeviceKind)s.model.device, &fell_back);
    NEED(kernels);
    if (fell_back && !s.dry_run && !s.evaluate)
        return FAIL_IN("a GPU is present, so training on the CPU needs --device cpu");
    if (fell_back)
        tool_warn("a GPU is present, but %s; using the CPU", error_text());
    TRY(model_open(model, path, kernels));
    return config_check_trainable(&model->config) < 0 ? FAIL_IN("model %s", model->path) : 0;
}

static json_t *save_options(void)
{
    return train_options_save(parsed);
}

static int restore_options(const json_t *saved)
{
    return train_options_restore(parsed, saved);
}

static int dry_run(void)
{
    if (trainer.ranks->rank)
        return 0;
    TRY(report_plan(&trainer));
    return plan_check(&trainer.plan);
}

static int evaluate(void)
{
    json_auto_t *scores = NULL;
    TRY(trainer_evaluate(&trainer, &scores));
    return scores ? write_json_line(&(Output){stdout, "standard output"}, scores) : 0;
}

static void request_stop(int number)
{
    (void)number;
    stop = true;
}

// Until now there was nothing to save, and these signals ended the process at once.
static int train(void)
{
    signal(SIGINT, request_stop);
    signal(SIGTERM, request_stop);
    signal(SIGUSR1, request_stop); // mpirun passes this one on, and kills no rank after it
    return trainer_train(&trainer);
}

static int produce(Run *run)
{
    s.inputs = (Texts){(const char **)run->operands, run->operand_count};
    s.folder = run->output_path;
    parsed = run->options;
    TrainerHost host = {&run->losses, &stop,           open_model,
                        save_options, restore_options, report_step};
    TRY(trainer_open(&trainer, host, &s));
    if (s.dry_run)
        return dry_run();
    TRY(trainer_start(&trainer));
    return s.evaluate ? evaluate() : train();
}

static void release(void)
{
    trainer_close(&trainer);
}

static const Tool TOOL = {
    .name = "psi-train",
    .summary = "Train a world model or a quantizer, on a stream or on shards.",
    .kind = TOOL_SOLO,
    .output_name = "DIR",
    .output_help = "the run's directory",
    .options = OPTIONS,
    .check = check,
    .produce = produce,
    .release = release,
};

int main(int argc, char **argv)
{
    return tool_main(&TOOL, argc, argv);
}
