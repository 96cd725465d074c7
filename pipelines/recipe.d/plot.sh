#!/bin/sh
# Draws rows of a table from tabulate.sh as SVG, each against its row Parameters on a logarithmic
# axis. A bar spans two standard errors each way.
# Usage: plot.sh LABEL... <TABLE
LC_ALL=C awk -v labels="$(printf '%s\t' "$@")" '
function text(x, y, anchor, words) {
    printf "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">%s</text>\n", x, y, anchor, words
}

function line(x1, y1, x2, y2, colour) {
    printf "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\"/>\n", x1, y1, x2, y2, colour
}

# Where a value lies between two others, as a place on an axis that has room at both ends.
function place(value, low, high, from, to) {
    return from + (to - from) * (high > low ? 0.1 + 0.8 * (value - low) / (high - low) : 0.5)
}

function panel(row, left,    i, low, high, reach, x, y, right) {
    right = left + WIDTH - 2 * MARGIN
    low = high = mean[row, 1]
    for (i = 1; i <= columns; i++) {
        reach[i] = 2 * error[row, i]
        low = mean[row, i] - reach[i] < low ? mean[row, i] - reach[i] : low
        high = mean[row, i] + reach[i] > high ? mean[row, i] + reach[i] : high
    }
    text((left + right) / 2, MARGIN - LEADING, "middle", row)
    text((left + right) / 2, BOTTOM + 2 * LEADING, "middle", "Parameters")
    line(left, BOTTOM, right, BOTTOM, "gray")
    line(left, BOTTOM, left, MARGIN, "gray")
    for (i = 1; i <= columns; i++) {
        x[i] = place(log(mean["Parameters", i]), log(mean["Parameters", 1]), log(mean["Parameters", columns]), left, right)
        y[i] = place(mean[row, i], low, high, BOTTOM, MARGIN)
        if (i > 1)
            line(x[i - 1], y[i - 1], x[i], y[i], INK)
        line(x[i], place(mean[row, i] - reach[i], low, high, BOTTOM, MARGIN),
             x[i], place(mean[row, i] + reach[i], low, high, BOTTOM, MARGIN), INK)
        printf "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3\" fill=\"%s\"/>\n", x[i], y[i], INK
        text(x[i] + 5, y[i] - 5, "start", sprintf("%.3f", mean[row, i]))
        text(x[i], BOTTOM + LEADING, "middle", sprintf("%.1fM", mean["Parameters", i] / 1e6))
    }
}

BEGIN {
    WIDTH = 340; HEIGHT = 280; MARGIN = 40; LEADING = 16; INK = "steelblue"
    BOTTOM = HEIGHT - MARGIN
    LABEL = 40; CELL = 16 # characters, as tabulate.sh sets them
}

NR == 1 { columns = NF }

NR > 1 {
    row = substr($0, 1, LABEL)
    sub(/ +$/, "", row)
    for (i = 1; i <= columns; i++) {
        split(substr($0, LABEL + 1 + (i - 1) * CELL, CELL), numbers, /[(]/)
        mean[row, i] = numbers[1] + 0
        error[row, i] = numbers[2] + 0
    }
}

END {
    panels = split(labels, label, "\t") - 1
    printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\"", panels * WIDTH, HEIGHT
    print " font-family=\"sans-serif\" font-size=\"12\">"
    print "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>"
    for (i = 1; i <= panels; i++)
        panel(label[i], (i - 1) * WIDTH + MARGIN)
    print "</svg>"
}'
