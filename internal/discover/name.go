// Package discover guesses what no manifest says: which files make up a journal,
// and in what order. It is the only code that reads meaning into a file's name. It
// touches no file.
package discover

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"jrnl/pkg/segment"
)

// A Style is one way of naming a journal's files.
type Style int

// The styles.
const (
	Foreign   Style = iota // no name of a journal's file
	Active                 // app.jsonl
	Bare                   // app.jsonl.gz, or a name that only a manifest explains
	Own                    // app.000007.jsonl, as jrnl rotates
	Logrotate              // app.jsonl.2, where higher is older and names shift
	Counter                // app-2.jsonl or app.2.jsonl, which may count either way
	Date                   // app-2026-10-01.jsonl, app.jsonl-20261001.1
)

// A Name is what a file's name says about it.
type Name struct {
	Journal string
	Style   Style
	// Number is that of an Own, Logrotate or Counter name.
	Number int

	pattern string // the name without its number, which the files of one series share
	digits  string
}

// ManifestExt ends the name of a manifest.
const ManifestExt = ".manifest.json"

const (
	numberRE = `\d+(?:[-_.:T ]\d+)*Z?`
	dayRE    = `(?:\d{4}-\d\d-\d\d|\d{8})(?:[-_.:T ]\d+)*Z?`
)

var (
	extRE = regexp.MustCompile(`(?i)^(.*)\.(?:jsonl|ndjson)(?:([-_.])(` + numberRE + `))?$`)
	// Each has the journal, the number, and perhaps more of the journal. The first that fits counts.
	stemREs = []*regexp.Regexp{
		regexp.MustCompile(`^(.+)__(` + numberRE + `)()$`),                    // web-01__01-10-2026, from pm2
		regexp.MustCompile(`^(.*\D\d{1,3})[-_.](` + dayRE + `)()$`),           // web-01-2026-10-01
		regexp.MustCompile(`^(.*[^\d_.-][-_]\d{1,3})\.(\d{1,5})()$`),          // web-01.2, from spdlog
		regexp.MustCompile(`^(?:(.*?)[-_.])?(` + numberRE + `)([-_.]\D.*)?$`), // app-7, 20261001_app
	}
	dayFirstRE = regexp.MustCompile(`^(\d\d)[-_.](\d\d)[-_.](\d{4})`)
	ymdRE      = regexp.MustCompile(`^(\d{4})[-_.](\d\d)[-_.](\d\d)`)
)

// Parse reads a file's name.
func Parse(file string) Name {
	plain, compression := segment.SplitExt(file)
	if n := parseOwn(plain); n.Style == Own {
		return n
	}
	m := extRE.FindStringSubmatch(plain)
	if m == nil {
		return Name{Journal: file}
	}
	stem, separator, suffix := m[1], m[2], m[3]
	n := parseStem(stem)
	switch {
	case suffix != "" && n.Style == Date:
		n.digits += "." + suffix
	case suffix != "":
		n = numbered(stem, suffix, "*"+separator)
		if n.Style == Counter && separator == "." {
			n.Style = Logrotate
		}
	case n.Style == Active && compression != segment.None:
		n.Style = Bare
	}
	return n
}

func parseStem(stem string) Name {
	if strings.ContainsAny(stem, "0123456789") {
		for _, re := range stemREs {
			if m := re.FindStringSubmatch(stem); m != nil {
				journal := cmp.Or(strings.TrimLeft(m[1]+m[3], "-_."), "journal") // 20261001.jsonl names none
				return numbered(journal, m[2], strings.Replace(stem, m[2], "*", 1))
			}
		}
	}
	return Name{Journal: stem, Style: Active}
}

// numbered tells a counter from a date. A year, and six digits or more, are dates.
func numbered(journal, digits, pattern string) Name {
	n := Name{Journal: journal, Style: Date, digits: digits}
	number, err := strconv.Atoi(digits)
	isYear := len(digits) == 4 && 1970 <= number && number <= 2099
	if err == nil && number < dateNumbers && !isYear {
		n.Style, n.Number, n.pattern = Counter, number, pattern
	}
	return n
}

// IsSealed reports whether the name is that of a sealed segment.
func (n Name) IsSealed() bool { return n.Style > Active }

// Counts reports whether the name has a counter of another tool's. Such a name may
// pass from file to file.
func (n Name) Counts() bool { return n.Style == Logrotate || n.Style == Counter }

// usuallyFalls reports whether a higher number is likely to be older, as with logrotate and spdlog.
func (n Name) usuallyFalls() bool {
	return n.Style == Logrotate || n.Style == Counter && strings.HasSuffix(n.pattern, ".*")
}

// InSeries reports whether two names differ only in their numbers.
func (n Name) InSeries(other Name) bool { return n.series() == other.series() }

type series struct {
	style   Style
	pattern string
}

func (n Name) series() series { return series{n.Style, n.pattern} }

// compare orders two names of one series as their style suggests, oldest first.
func (n Name) compare(other Name) int {
	switch n.Style {
	case Logrotate:
		return cmp.Compare(other.Number, n.Number)
	case Date:
		return slices.CompareFunc(n.dateParts(), other.dateParts(), func(a, b string) int {
			a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
			return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
		})
	}
	return cmp.Compare(n.Number, other.Number)
}

// dateParts returns the numbers in a date. 2026-10-01 and 01-10-2026 give the same as 20261001.
func (n Name) dateParts() []string {
	digits := ymdRE.ReplaceAllString(dayFirstRE.ReplaceAllString(n.digits, "$3$2$1"), "$1$2$3")
	return strings.FieldsFunc(digits, func(r rune) bool { return r < '0' || r > '9' })
}

// Stem returns the journal that a file would be the active file of.
func Stem(file string) string {
	if m := extRE.FindStringSubmatch(file); m != nil && m[3] == "" {
		return m[1]
	}
	return file
}

// HasStem reports whether a file's name starts with a journal's, and then goes on
// with neither a letter nor a digit.
func HasStem(file, journal string) bool {
	rest, ok := strings.CutPrefix(file, journal)
	return ok && journal != "" && (rest == "" || endsStem(rest[0]))
}

func endsStem(c byte) bool {
	isLetter := 'a' <= c|0x20 && c|0x20 <= 'z' || c >= 0x80
	return !isLetter && (c < '0' || c > '9')
}

// LooksPacked reports whether a name ends as that of a compressed or encrypted file does.
func LooksPacked(file string) bool {
	ext := strings.ToLower(file[strings.LastIndexByte(file, '.')+1:])
	return slices.Contains(strings.Fields("lz4 lz lzma lzo z br zip 7z rar sz snappy gpg age enc"), ext)
}

// A number from here on may be a date, as in app.261231.jsonl, so one that is skipped means nothing.
const dateNumbers = 100_000

// jrnl never uses the numbers that read as months: the application might, and would replace the file.
const firstMonth, lastMonth = 190001, 209912

func parseOwn(plain string) Name {
	rest, isJSONL := strings.CutSuffix(plain, ".jsonl")
	dot := strings.LastIndexByte(rest, '.')
	digits := rest[dot+1:]
	if !isJSONL || dot < 1 || len(digits) < 6 || len(digits) > 7 {
		return Name{}
	}
	number, err := strconv.ParseUint(digits, 10, 32)
	if isMonth := firstMonth <= number && number <= lastMonth; err != nil || number == 0 || isMonth {
		return Name{}
	}
	return Name{Journal: rest[:dot], Style: Own, Number: int(number)}
}

// OwnNumber returns the number that jrnl gave a file of the journal, or 0.
func OwnNumber(journal, file string) int {
	plain, _ := segment.SplitExt(file)
	if n := parseOwn(plain); n.Journal == journal {
		return n.Number
	}
	return 0
}

// OwnName returns the name that jrnl gives a journal's segment of that number.
func OwnName(journal string, number int) string { return fmt.Sprintf("%s.%06d.jsonl", journal, number) }

// NextNumber returns the number that jrnl uses after last.
func NextNumber(last int) int {
	if last+1 == firstMonth {
		return lastMonth + 1
	}
	return last + 1
}

// Skipped returns how many of jrnl's numbers lie between two that follow each other.
func Skipped(before, number int) int {
	if number >= dateNumbers {
		return 0
	}
	return max(0, number-before-1)
}
