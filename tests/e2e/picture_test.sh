#!/usr/bin/env bash
# Screenshots of real walks: that they are well formed, and agree with the other formats.
# shellcheck disable=SC2016 # jq has variables too
# shellcheck source=walk_lib.sh
. "$(dirname "$0")/walk_lib.sh"

needs_pictures() {
    [[ -e $WALKTOP_BUILD/walktop-picture.so ]] || skip "built without pictures"
}

# svg_text FILE: what an XML parser finds in its text elements
svg_text() {
    xmllint --xpath 'string(/*)' "$1"
}

# figure FILE PATTERN: the number in the first match of a pattern with one group. The unit k or M
# after it is multiplied out.
figure() {
    local found
    found=$(sed -nE "s/(^|.*[^0-9a-z_.-])$2.*/\\2/p" "$1" | sed -n 1p)
    [[ $found ]] || fail "no '$2' in $1: $(cat "$1")"
    found=${found/ k/e3}
    echo "${found/ M/e6}"
}

# agree TEXT_PATTERN MARKDOWN_PATTERN JQ_VALUE JQ_TOLERANCE: of run.txt, run.md and run.json
agree() {
    local in_text in_markdown
    in_text=$(figure run.txt "$1")
    in_markdown=$(figure run.md "$2")
    equal "$in_text" "$in_markdown"
    holds run.json "($3) as \$value | ($in_text - \$value | fabs) <= $4"
}

check_agreement() {
    local name exact share='([0-9.]+)%' count='([0-9.]+( [kM])?)' row=' +\|[^|]*\| +'
    for name in work starved lock-wait send; do
        exact="100 * .attribution.${name/-/_}_ns / (.attribution.wall_ns + .held_ns)"
        if grep -q "^| $name (" run.md; then
            agree "$name ([0-9]+\\.[0-9]|100)%" "$name [^|]*$row$share" "$exact" 0.0501
        else
            holds run.json "$exact < 0.05"
        fi
    done
    agree "$count entries\/s " "$count entries\/s," '.entries_seen / .elapsed_ns * 1e9' \
        '0.5 + $value / 199'
    contains run.txt "$(jq -r '.verdict.text[:40]' run.json)"
    contains run.txt "workers $(jq .active_workers run.json) "
    contains run.txt "chunk $(jq .chunk run.json) "
}

test_text_markdown_and_json_agree() {
    mkdir -p tree/{1..20}/{1..20}
    walktop -b -j 3 -c 2 --loop --duration 0.5 --report run.txt --report run.md --report run.json \
        tree >/dev/null
    check_agreement
    contains run.txt "$(jq .totals.entries run.json) entries"
}

test_they_agree_on_slow_storage_with_a_knob_turned() {
    needs_slowfs
    with-slowfs dirs=5000 walktop -b -j 2 --at 1:workers=8 --duration 2 \
        --report run.txt --report run.md --report run.json {} >/dev/null
    check_agreement
    holds run.json --argjson shown "$(figure run.txt 'Storage: list and stat +([0-9]+)%')" \
        '100 * .park_ns.storage_metadata / (.cpu_ns + (.park_ns | add)) *
        .attribution.wall_ns / (.attribution.wall_ns + .held_ns) - $shown | fabs <= 0.501'
    grep -qE 'workers ─+2─.*8─' run.txt || fail "the curve lacks a count: $(<run.txt)"
}

test_the_svg_parses_and_has_the_words_of_the_text() {
    needs_pictures
    mkdir -p tree/{1..9}
    walktop -b --report run.svg --report run.txt --report run.png tree >/dev/null
    xmllint --noout run.svg
    equal "$(xmllint --xpath 'namespace-uri(/*)' run.svg)" http://www.w3.org/2000/svg
    equal "$(svg_text run.svg | sed '/[{}]/d' | tr -cd '[:alnum:]')" "$(tr -cd '[:alnum:]' <run.txt)"

    local size
    read -r -a size < <(od -An -j16 -N8 -tu4 --endian=big run.png)
    equal "${size[*]}" "$(xmllint --xpath 'concat(2 * /*/@width, " ", 2 * /*/@height)' run.svg)"
}

test_names_and_captions_stay_text() {
    needs_pictures
    local name=$'<b>&|`\e[2J\xff日本語' shown='<b>&|`\x1b[2J\xff日本語'
    mkdir -p "tree/$name/x"
    walktop -b --title "]]></text><script>$name" --report run.svg --report run.txt \
        --report run.png --report run.json tree >/dev/null
    walktop --compare run.json run.json --report both.svg >both.txt
    svg_text run.svg >run.words
    svg_text both.svg >both.words
    local file
    for file in run.txt run.words both.txt both.words; do
        contains $file "]]></text><script>$shown"
        lacks $file $'\e'
        iconv -f UTF-8 -t UTF-8 $file >/dev/null
    done
    contains run.txt "${shown:4}/x"
    contains run.words "${shown:4}/x"
    equal "$(xmllint --xpath 'count(//*[local-name() = "script" or local-name() = "b"])' run.svg)" 0
}

test_ascii_is_ascii() {
    mkdir -p tree/日本語/x
    walktop -b --ascii --report run.txt tree >/dev/null
    contains run.txt 'tree/\u65e5\u672c\u8a9e'
    equal "$(LC_ALL=C tr -d '\n -~' <run.txt)" ""
}

test_cairo_is_not_in_the_program() {
    ldd "$WALKTOP_BUILD/walktop" >libraries
    contains libraries libncursesw
    lacks libraries cairo
}

test_a_missing_module_is_named_and_other_reports_are_kept() {
    needs_pictures
    mkdir bin tree
    cp "$WALKTOP_BUILD/walktop" bin
    exits 2 bin/walktop -b --report run.png --report run.json tree >/dev/null 2>errors
    contains errors walktop-picture.so
    holds run.json .complete
    [[ ! -e run.png ]] || fail "a part of the picture was left"
}

test_a_png_without_fonts_is_refused_and_other_reports_are_kept() {
    needs_pictures
    mkdir tree
    echo '<fontconfig></fontconfig>' >fonts.conf
    FONTCONFIG_FILE=$PWD/fonts.conf exits 2 walktop -b --report run.png --report run.svg tree \
        >/dev/null 2>errors
    contains errors "no font"
    [[ ! -e run.png ]] || fail "a picture without words was left"
    contains run.svg walktop
}

test_the_light_theme_has_a_white_ground() {
    needs_pictures
    mkdir tree
    walktop -b --theme light --report light.svg tree >/dev/null
    walktop -b --report dark.svg tree >/dev/null
    local ground='string(/*/*[local-name() = "rect"][1]/@fill)'
    equal "$(xmllint --xpath "$ground" light.svg) $(xmllint --xpath "$ground" dark.svg)" \
        "#ffffff #14181f"
}

test_a_png_without_threads_is_refused_and_other_reports_are_kept() {
    needs_pictures
    ((EUID == 0)) || skip "needs root, to become a user with no other processes"
    is_sanitized && skip "a sanitizer needs threads of its own"
    admit_plain_user
    cp "$WALKTOP_BUILD/walktop-picture.so" .
    ./walktop --json . >run.json
    limited() {
        HOME=$PWD setpriv --reuid $((46000 + $$ % 4000)) --regid 65534 --clear-groups \
            prlimit --nproc="$1" ./walktop --compare run.json run.json --report a.png --report a.svg
    }
    exits 2 limited 1 >/dev/null 2>errors
    contains errors "a.png: no thread to spare"
    xmllint --noout a.svg
    [[ ! -e a.png ]]
    limited 64 >/dev/null
    [[ -s a.png ]]
}

run_tests "$@"
