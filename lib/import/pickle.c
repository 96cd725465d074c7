#include "lib/import/pickle.h"

#include <stdlib.h>
#include <string.h>

// The names are those of Python's pickletools.
enum {
    MARK = '(',
    STOP = '.',
    BINFLOAT = 'G',
    BININT = 'J',
    BININT1 = 'K',
    BININT2 = 'M',
    NONE = 'N',
    BINPERSID = 'Q',
    REDUCE = 'R',
    BINUNICODE = 'X',
    EMPTY_LIST = ']',
    APPEND = 'a',
    BUILD = 'b',
    GLOBAL = 'c',
    APPENDS = 'e',
    BINGET = 'h',
    LONG_BINGET = 'j',
    BINPUT = 'q',
    LONG_BINPUT = 'r',
    SETITEM = 's',
    TUPLE = 't',
    SETITEMS = 'u',
    EMPTY_DICT = '}',
    EMPTY_TUPLE = ')',
    PROTO = 0x80,
    NEWOBJ = 0x81,
    TUPLE1 = 0x85,
    TUPLE2 = 0x86,
    TUPLE3 = 0x87,
    NEWTRUE = 0x88,
    NEWFALSE = 0x89,
    LONG1 = 0x8a,
};

enum { MOST_OBJECTS = 1 << 22 }; // a table of 65,536 NumPy arrays takes a third of that

typedef struct {
    Arena *arena;
    const uint8_t *next, *end;
    Pickled **stack; // NULL is a mark
    size_t depth, stack_capacity;
    Pickled **memo;
    size_t remembered, memo_capacity;
    size_t objects;
} Parser;

static void parser_free(Parser *parser)
{
    free(parser->stack);
    free(parser->memo);
}

static int damaged(void)
{
    return FAIL("its pickle is damaged");
}

static const uint8_t *take(Parser *parser, size_t size)
{
    if (size > (size_t)(parser->end - parser->next)) {
        error_set("its pickle is cut short");
        return NULL;
    }
    parser->next += size;
    return parser->next - size;
}

// A little-endian number of up to four bytes.
static int64_t take_unsigned(Parser *parser, size_t size)
{
    const uint8_t *bytes = take(parser, size);
    NEED(bytes);
    uint32_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

static int push(Parser *parser, Pickled *object)
{
    TRY(list_reserve(&parser->stack, &parser->stack_capacity, parser->depth + 1, sizeof(void *)));
    parser->stack[parser->depth++] = object;
    return 0;
}

static int push_new(Parser *parser, Pickled object)
{
    if (++parser->objects > MOST_OBJECTS)
        return FAIL("its pickle holds more than %d objects", MOST_OBJECTS);
    object.text = object.text ? object.text : "";
    Pickled *made = arena_copy(parser->arena, &object, sizeof object);
    return made ? push(parser, made) : -1;
}

// The object so far below the top.
static Pickled *peek(const Parser *parser, size_t below)
{
    Pickled *object = below < parser->depth ? parser->stack[parser->depth - 1 - below] : NULL;
    if (!object)
        damaged();
    return object;
}

static int push_signed(Parser *parser, int64_t size)
{
    const uint8_t *bytes = size < 0 ? NULL : take(parser, size);
    NEED(bytes);
    if (size > (int64_t)sizeof(int64_t))
        return push_new(parser, (Pickled){PICKLED_OTHER});
    int64_t value = size && bytes[size - 1] > INT8_MAX ? -1 : 0;
    memcpy(&value, bytes, size);
    return push_new(parser, (Pickled){PICKLED_INTEGER, value});
}

static int push_unsigned(Parser *parser, size_t size)
{
    int64_t value = take_unsigned(parser, size);
    return value < 0 ? -1 : push_new(parser, (Pickled){PICKLED_INTEGER, value});
}

static int push_text(Parser *parser, PickledKind kind, int64_t length)
{
    const uint8_t *bytes = length < 0 ? NULL : take(parser, length);
    const char *text = bytes ? arena_copy(parser->arena, bytes, length) : NULL;
    return text ? push_new(parser, (Pickled){kind, .text = text, length}) : -1;
}

// Past the end if the line has none.
static int64_t line_length(const Parser *parser)
{
    const uint8_t *end = memchr(parser->next, '\n', parser->end - parser->next);
    return (end ? end : parser->end) - parser->next;
}

static int push_name(Parser *parser)
{
    NEED(take(parser, line_length(parser) + 1)); // the module
    TRY(push_text(parser, PICKLED_NAME, line_length(parser)));
    return take(parser, 1) ? 0 : -1;
}

// Moves the top `count` objects to the end of `to`.
static int move_items(Parser *parser, Pickled *to, size_t count)
{
    if (to->count + count > to->capacity) {
        to->capacity = 2 * to->count + count;
        const Pickled **items = ARENA_NEW(parser->arena, const Pickled *, to->capacity);
        NEED(items);
        for (size_t i = 0; i < to->count; i++)
            items[i] = to->items[i];
        to->items = items;
    }
    for (size_t i = count; i > 0; i--)
        NEED(to->items[to->count++] = peek(parser, i - 1));
    parser->depth -= count;
    return 0;
}

// Takes the last mark out, and returns how many objects lay above it.
static int64_t unmark(Parser *parser)
{
    size_t count = 0;
    while (count < parser->depth && parser->stack[parser->depth - 1 - count])
        count++;
    if (count == parser->depth)
        return damaged();
    Pickled **mark = parser->stack + --parser->depth - count;
    memmove(mark, mark + 1, count * sizeof(void *));
    return (int64_t)count;
}

static int make_tuple(Parser *parser, int64_t count)
{
    Pickled tuple = {PICKLED_SEQUENCE};
    TRY(count);
    TRY(move_items(parser, &tuple, count));
    return push_new(parser, tuple);
}

static int extend(Parser *parser, int64_t count)
{
    Pickled *target = count < 0 ? NULL : peek(parser, count);
    return target ? move_items(parser, target, count) : -1;
}

// A call takes a name and arguments, and a persistent object its id.
static int apply(Parser *parser, PickledKind kind)
{
    size_t taken = kind == PICKLED_CALL ? 2 : 1;
    const Pickled *name = peek(parser, taken - 1), *arguments = peek(parser, 0);
    NEED(name && arguments);
    parser->depth -= taken;
    return push_new(parser, (Pickled){kind, .text = name->kind == PICKLED_NAME ? name->text : "",
                                      .arguments = arguments});
}

static int build(Parser *parser)
{
    Pickled *target = peek(parser, 1);
    NEED(target && (target->state = peek(parser, 0)));
    parser->depth--;
    return 0;
}

// Python numbers what it remembers in order.
static int remember(Parser *parser, int64_t index)
{
    TRY(index);
    if ((size_t)index > parser->remembered)
        return damaged();
    TRY(list_reserve(&parser->memo, &parser->memo_capacity, index + 1, sizeof(void *)));
    parser->remembered += (size_t)index == parser->remembered;
    return (parser->memo[index] = peek(parser, 0)) ? 0 : -1;
}

static int recall(Parser *parser, int64_t index)
{
    TRY(index);
    return (size_t)index < parser->remembered ? push(parser, parser->memo[index]) : damaged();
}

static int step(Parser *parser, int opcode)
{
    // clang-format off
    switch (opcode) {
    case PROTO: return take(parser, 1) ? 0 : -1;
    case MARK: return push(parser, NULL);
    case NONE: return push_new(parser, (Pickled){PICKLED_OTHER});
    case BINFLOAT: return take(parser, sizeof(double)) ? push_new(parser, (Pickled){PICKLED_OTHER}) : -1;
    case NEWTRUE: case NEWFALSE: return push_new(parser, (Pickled){PICKLED_INTEGER, opcode == NEWTRUE});
    case BININT1: return push_unsigned(parser, 1);
    case BININT2: return push_unsigned(parser, 2);
    case BININT: return push_signed(parser, 4);
    case LONG1: return push_signed(parser, take_unsigned(parser, 1));
    case BINUNICODE: return push_text(parser, PICKLED_TEXT, take_unsigned(parser, 4));
    case GLOBAL: return push_name(parser);
    case EMPTY_DICT: return push_new(parser, (Pickled){PICKLED_DICT});
    case EMPTY_TUPLE: case EMPTY_LIST: return make_tuple(parser, 0);
    case TUPLE1: case TUPLE2: case TUPLE3: return make_tuple(parser, 1 + opcode - TUPLE1);
    case TUPLE: return make_tuple(parser, unmark(parser));
    case APPEND: return extend(parser, 1);
    case SETITEM: return extend(parser, 2);
    case APPENDS: case SETITEMS: return extend(parser, unmark(parser));
    case REDUCE: case NEWOBJ: return apply(parser, PICKLED_CALL);
    case BINPERSID: return apply(parser, PICKLED_PERSISTENT);
    case BUILD: return build(parser);
    case BINPUT: return remember(parser, take_unsigned(parser, 1));
    case LONG_BINPUT: return remember(parser, take_unsigned(parser, 4));
    case BINGET: return recall(parser, take_unsigned(parser, 1));
    case LONG_BINGET: return recall(parser, take_unsigned(parser, 4));
    default: return FAIL("its pickle has the opcode 0x%02x, which is not of PyTorch's protocol 2", opcode);
    }
    // clang-format on
}

const Pickled *pickle_parse(Arena *arena, const uint8_t *bytes, size_t size)
{
    SCOPED(parser_free) Parser parser = {arena, bytes, bytes + size};
    for (const uint8_t *opcode = NULL; (opcode = take(&parser, 1));) {
        if (*opcode == STOP)
            return peek(&parser, 0);
        if (step(&parser, *opcode) < 0)
            break;
    }
    return NULL;
}

const Pickled *pickled_item(const Pickled *sequence, size_t index)
{
    return sequence && index < sequence->count ? sequence->items[index] : NULL;
}

bool pickled_is(const Pickled *object, PickledKind kind, const char *text)
{
    return object && object->kind == kind && (!text || !strcmp(object->text, text));
}

const Pickled *pickled_find(const Pickled *dict, const char *key)
{
    for (size_t i = 0; dict && i < dict->count; i += 2)
        if (pickled_is(dict->items[i], PICKLED_TEXT, key))
            return pickled_item(dict, i + 1);
    return NULL;
}

const Pickled *pickled_argument(const Pickled *call, const char *name, size_t index)
{
    return pickled_is(call, PICKLED_CALL, name) ? pickled_item(call->arguments, index) : NULL;
}
