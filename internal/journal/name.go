package journal

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"jrnl/pkg/segment"
)

// A style is one way of naming sealed segments. Names order only within a style.
type style string

const (
	activeStyle    style = "active"
	bareStyle      style = "bare" // app.jsonl.gz, or a name that only the manifest explains
	ownStyle       style = "jrnl"
	logrotateStyle style = "logrotate" // higher is older
	numberStyle    style = "number"
	dateStyle      style = "date"
)

// A name is what a file's name says about it.
type name struct {
	journal string
	style   style
	number  string // the part that orders it
}

const (
	manifestExt = ".manifest.json"
	numberRE    = `\d+(?:[-_.:T ]\d+)*Z?`
)

var (
	extRE   = regexp.MustCompile(`(?i)^(.*)\.(?:jsonl|ndjson)(?:([-_.])(` + numberRE + `))?$`)
	stemRE  = regexp.MustCompile(`^(?:(.*?)[-_.])?(` + numberRE + `)([-_.]\D.*)?$`)
	hostRE  = regexp.MustCompile(`^(.*\D\d{1,3})[-_.]((?:\d{4}-\d\d-\d\d|\d{8})(?:[-_.:T ]\d+)*Z?)$`) // web-01-2026-10-01
	dateRE  = regexp.MustCompile(`^(?:\d{4}[-_.]\d\d[-_.]\d\d|\d{8})`)
	digitRE = regexp.MustCompile(`\d+`)
)

// parseName reports whether a file's name is that of a segment, and what it says.
func parseName(file string) (name, bool) {
	if n, number := parseOwn(file); number > 0 {
		return n, true
	}
	plain, compression := segment.SplitExt(file)
	m := extRE.FindStringSubmatch(plain)
	if m == nil {
		return name{journal: file, style: activeStyle}, false
	}
	n := name{journal: m[1], style: numberStyle, number: m[3]}
	if host := hostRE.FindStringSubmatch(m[1]); n.number == "" && host != nil {
		n.journal, n.number = host[1], host[2]
	}
	if stem := stemRE.FindStringSubmatch(m[1]); n.number == "" && stem != nil {
		n.journal, n.number = strings.TrimLeft(stem[1]+stem[3], "-_."), stem[2]
	}
	switch {
	case n.number == "" && compression == segment.None:
		n.style = activeStyle
	case n.number == "":
		n.style = bareStyle
	case dateRE.MatchString(n.number):
		n.style = dateStyle
	case m[2] == "." && len(n.number) <= 4:
		n.style = logrotateStyle
	}
	return n, true
}

// LooksSealed reports whether a file's name is that of a sealed segment, and whether it is jrnl's own.
func LooksSealed(path string) (sealed, own bool) {
	n, _ := parseName(filepath.Base(path))
	return n.style != activeStyle, n.style == ownStyle
}

// Claims reports whether a file of that name, in j's directory, would be read as part of j.
func (j *Journal) Claims(file string) bool {
	n, isSegment := parseName(file)
	return file == filepath.Base(j.Active) || isSegment && n.style != activeStyle && n.journal == j.Name
}

// stem returns the journal that a file would be the active file of.
func stem(file string) string {
	if m := extRE.FindStringSubmatch(file); m != nil && m[3] == "" {
		return m[1]
	}
	return file
}

// compare orders two names of one style, oldest first.
func (n name) compare(other name) int {
	if n.style == ownStyle {
		return cmp.Or(cmp.Compare(len(n.number), len(other.number)), strings.Compare(n.number, other.number))
	}
	order := slices.CompareFunc(n.parts(), other.parts(), func(a, b string) int {
		a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
		return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	})
	if n.style == logrotateStyle {
		return -order
	}
	return order
}

// parts returns the numbers in a name. 2026-10-01 gives the same as 20261001.
func (n name) parts() []string {
	date := ""
	if n.style == dateStyle {
		date = dateRE.FindString(n.number)
	}
	return append([]string{strings.Join(digitRE.FindAllString(date, -1), "")}, digitRE.FindAllString(n.number[len(date):], -1)...)
}

// A number from here on may be a date, as in app.261231.jsonl, so one that is skipped means nothing.
const dateNumbers = 100_000

// jrnl never uses the numbers that read as months: the application might, and would replace the file.
const firstMonth, lastMonth = 190001, 209912

// ownNumber returns the number that jrnl gave a file of the journal, or 0.
func ownNumber(journal, file string) int {
	if n, number := parseOwn(filepath.Base(file)); n.journal == journal {
		return number
	}
	return 0
}

// parseOwn reads a name such as app.000007.jsonl.zst. For any other the number is 0.
func parseOwn(file string) (name, int) {
	plain, _ := segment.SplitExt(file)
	rest, isJSONL := strings.CutSuffix(plain, ".jsonl")
	dot := strings.LastIndexByte(rest, '.')
	digits := rest[dot+1:]
	number, err := strconv.ParseUint(digits, 10, 32)
	if !isJSONL || dot < 1 || err != nil || len(digits) < 6 || len(digits) > 7 || number == 0 || firstMonth <= number && number <= lastMonth {
		return name{}, 0
	}
	return name{rest[:dot], ownStyle, digits}, int(number)
}

func ownName(journal string, number int) string { return fmt.Sprintf("%s.%06d.jsonl", journal, number) }
