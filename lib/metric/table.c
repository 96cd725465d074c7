#include "lib/metric/table.h"

#include "lib/record/dump/dump.h"

#include <math.h>
#include <string.h>

enum { TEXT_COLUMNS = 12, NUMBER_COLUMNS = 10 };

// A spreadsheet would take a cell that begins with one of these as a formula or a quotation.
static const char ACTIVE[] = "=+-@\"";

// Returns the columns by which a long text sticks out.
static int print_cell(FILE *file, TableForm form, const char *text)
{
    if (form == FORM_TSV && *text && strchr(ACTIVE, *text))
        fprintf(file, "\\x%02x", *text++);
    int columns = dump_print_text(file, text, strlen(text));
    if (form == FORM_SUMMARY && columns < TEXT_COLUMNS)
        fprintf(file, "%*s", TEXT_COLUMNS - columns, "");
    return columns > TEXT_COLUMNS ? columns - TEXT_COLUMNS : 0;
}

void table_print_names(FILE *file, TableForm form, const char *first, const char *const *names,
                       size_t count, const char *end)
{
    print_cell(file, form, first);
    for (size_t i = 0; i < count; i++) {
        if (form == FORM_SUMMARY) {
            fprintf(file, " %*s", NUMBER_COLUMNS, names[i]);
        } else {
            fputc('\t', file);
            print_cell(file, form, names[i]);
        }
    }
    fputs(end, file);
}

static void print_figure(FILE *file, int columns, double value)
{
    if (isnan(value))
        fprintf(file, " %*s", columns, "-");
    else
        fprintf(file, value == floor(value) ? " %*.0f" : " %#*.4g", columns, value);
}

void table_print_row(FILE *file, TableForm form, const char *first, const double *values,
                     size_t count, const char *end)
{
    int excess = print_cell(file, form, first);
    for (size_t i = 0; i < count; i++, excess = 0) {
        if (form == FORM_SUMMARY)
            print_figure(file, excess < NUMBER_COLUMNS ? NUMBER_COLUMNS - excess : 0, values[i]);
        else
            fprintf(file, "\t%s", dump_real(values[i], F64).text);
    }
    fputs(end, file);
}

void table_print_record(FILE *file, const Record *row, bool headed)
{
    for (const Item *item = row->fields.first; headed && item; item = item->next) {
        print_cell(file, FORM_TSV, item->name);
        fputc(item->next ? '\t' : '\n', file);
    }
    for (const Item *item = row->fields.first; item; item = item->next) {
        const Value *value = &item->value;
        if (value->type == VALUE_TEXT)
            print_cell(file, FORM_TSV, value->text);
        else
            fputs(
                (value->type == VALUE_FLOAT ? dump_real(value->real, F64) : dump_exact(value)).text,
                file);
        fputc(item->next ? '\t' : '\n', file);
    }
}
