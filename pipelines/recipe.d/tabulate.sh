#!/bin/sh
# Makes a table with a column for each folder, and a row for each line "PROBE SCORE LABEL..." of the
# input. A cell is the mean of SCORE over the lines of FOLDER/PROBE.json, with its standard error in
# brackets. A row that no folder has is left out.
# Usage: tabulate.sh FOLDER... <ROWS
LC_ALL=C awk -v folders="$*" '
function cell(file, score,    line, value, count, sum, squares, mean, variance) {
    while ((getline line <file) > 0) {
        if (!match(line, "\"" score "\": ?-?[0-9][^,}]*"))
            continue
        value = substr(line, RSTART + length(score) + 3, RLENGTH - length(score) - 3)
        count++
        sum += value
        squares += value * value
    }
    close(file)
    if (count < 2)
        return count ? sprintf(sum == int(sum) ? "%.0f" : "%.4f", sum) : "-"
    mean = sum / count
    variance = (squares - sum * mean) / (count - 1)
    return sprintf("%.3f (%.3f)", mean, variance > 0 ? sqrt(variance / count) : 0)
}

BEGIN {
    columns = split(folders, folder)
    printf "%-40s", ""
    for (i = 1; i <= columns; i++)
        printf " %15s", folder[i]
    print ""
}

NF {
    probe = $1
    score = $2
    sub(/^ *[^ ]+ +[^ ]+ +/, "")
    row = ""
    for (i = 1; i <= columns; i++)
        row = row sprintf(" %15s", cell(folder[i] "/" probe ".json", score))
    if (row ~ /[0-9]/)
        printf "%-40s%s\n", $0, row
}'
