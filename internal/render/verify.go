package render

import (
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"jrnl/internal/verify"
	"jrnl/pkg/journal"
)

// Verify lays out a report.
func (p *Page) Verify(r *verify.Report) {
	p.segmentTable(r.Segments)
	hinted := ""
	for i, f := range r.Findings {
		style := &p.Warn
		if f.Severity == journal.SeverityError {
			style = &p.Bad
		}
		if hinted != f.Hint {
			p.Gap()
		}
		p.Line(In(style, "%s", f.Severity), In(&p.Bold, "%s", verify.Where(f)), In(&p.Faint, "%s", f.Code))
		p.Indented(2, Plain("%s", f.Message))
		if hinted = f.Hint; i+1 == len(r.Findings) || r.Findings[i+1].Hint != f.Hint {
			p.Hint(2, "hint:", f.Hint)
		}
	}
	p.Gap()
	for _, line := range folded(r) {
		p.Line(In(&p.Faint, "%s", line))
	}
	p.Gap()
	if r.OK {
		p.Line(In(&p.Good, "✓ OK:"), Plain("%s", verdict(r)))
	} else {
		p.Line(In(&p.Bad, "✗ FAILED:"), Plain("%s", verdict(r)))
	}
	p.Indented(2, In(&p.Faint, "%s", coverage(r)))
}

// segmentTable lists the first and last few segments, and those with findings.
func (p *Page) segmentTable(segments []*verify.Segment) {
	const ends = 8
	var rows [][]Cell
	hidden := 0
	for i, seg := range segments {
		mark, state := In(&p.Good, "✓"), "active"
		switch {
		case seg.Errors > 0:
			mark = In(&p.Bad, "✗")
		case seg.Warnings > 0:
			mark = In(&p.Warn, "!")
		}
		if len(segments) > 3*ends && i >= ends && i < len(segments)-ends && (seg.Errors == 0 || len(rows) > 5*ends) {
			hidden++
			continue
		}
		if hidden > 0 {
			rows, hidden = append(rows, []Cell{{}, In(&p.Faint, "(%s more)", Number(hidden))}), 0
		}
		if seg.Writing {
			state = "being written"
		} else if seg.Listed {
			state = "sealed, listed"
		} else if seg.Sealed {
			state = "sealed"
		}
		rows = append(rows, []Cell{mark, {Text: seg.Path}, {Text: Number(seg.Entries)}, {Text: Size(seg.Bytes)}, {state, &p.Faint}})
	}
	p.Table(Columns("", "/SEGMENT", ">ENTRIES", ">SIZE", "STATE"), rows)
}

func verdict(r *verify.Report) string {
	problems := "no problems"
	if r.Errors+r.Warnings > 0 {
		problems = Count(r.Errors, "error") + ", " + Count(r.Warnings, "warning")
	}
	return fmt.Sprintf("%s in %s, %s", Count(r.Entries, "entry"), Count(len(r.Segments), "segment"), problems)
}

func coverage(r *verify.Report) string {
	text := "the manifest covers " + Count(r.Covered, "entry")
	if r.Covered == 0 {
		text = "no entry is covered by a manifest"
	}
	if r.Pruned > 0 {
		text += "; " + Number(r.Pruned) + " more were pruned"
	}
	if r.Deep {
		text += "; checked deeply"
	} else if r.Indexed > 0 {
		text += "; " + Number(r.Indexed) + " were checked by hash, not --deep"
	}
	return text
}

func folded(r *verify.Report) (lines []string) {
	for _, code := range slices.Sorted(maps.Keys(r.Counts)) {
		if n := r.Folded(code); n > 0 {
			lines = append(lines, fmt.Sprintf("%s more of %s; --max-findings 0 lists all", Number(n), code))
		}
	}
	return lines
}

// VerifyGitHub writes a report as the workflow commands of GitHub Actions.
func (s *Screen) VerifyGitHub(r *verify.Report) error {
	data := strings.NewReplacer("%", "%25", "##[", "## [")
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	var out []byte
	for _, f := range r.Findings {
		level := journal.SeverityWarning
		if r.Fails(f) {
			level = journal.SeverityError
		}
		out = fmt.Appendf(out, "::%s file=%s", level, property.Replace(Safe(f.Path)))
		if f.Line > 0 {
			out = fmt.Appendf(out, ",line=%d", f.Line)
		}
		out = fmt.Appendf(out, ",title=%s::%s%%0Ahint: %s\n", f.Code, data.Replace(Safe(f.Message)), data.Replace(Safe(f.Hint)))
	}
	for _, line := range folded(r) {
		out = fmt.Appendf(out, "::notice::%s\n", line)
	}
	_, err := s.Write(fmt.Appendf(out, "%s; %s\n", verdict(r), coverage(r)))
	return err
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitFailure `xml:"failure"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitFailure struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// VerifyJUnit writes a report as JUnit XML, with one test for each file.
func (s *Screen) VerifyJUnit(r *verify.Report) error {
	var suite struct {
		XMLName  xml.Name     `xml:"testsuite"`
		Name     string       `xml:"name,attr"`
		Tests    int          `xml:"tests,attr"`
		Failures int          `xml:"failures,attr"`
		Cases    []*junitCase `xml:"testcase"`
		Output   string       `xml:"system-out"`
	}
	cases := map[string]*junitCase{}
	caseOf := func(path string) *junitCase {
		if cases[path] == nil {
			cases[path] = &junitCase{Name: Safe(path), Class: "jrnl.verify"}
			suite.Cases = append(suite.Cases, cases[path])
		}
		return cases[path]
	}
	fail := func(c *junitCase, kind, message string) *junitFailure {
		if c.Failure == nil {
			c.Failure = &junitFailure{Type: kind, Message: Safe(message)}
			suite.Failures++
		}
		return c.Failure
	}
	for _, seg := range r.Segments {
		caseOf(seg.Path)
	}
	for _, f := range r.Findings {
		c := caseOf(f.Path)
		text := fmt.Sprintf("%s: %s: %s: %s\nhint: %s\n", Safe(verify.Where(f)), f.Severity, f.Code, Safe(f.Message), Safe(f.Hint))
		if r.Fails(f) {
			fail(c, string(f.Code), f.Message).Text += text
		} else {
			c.Output += text
		}
	}
	for _, seg := range r.Segments {
		if seg.Errors > 0 || seg.Warnings > 0 && r.Fails(&journal.Finding{Severity: journal.SeverityWarning}) {
			fail(caseOf(seg.Path), "folded", "its findings are beyond --max-findings")
		}
	}
	suite.Name, suite.Tests = "jrnl verify", len(suite.Cases)
	suite.Output = strings.Join(append(folded(r), verdict(r), coverage(r)), "\n")
	body, err := xml.MarshalIndent(suite, "  ", "  ")
	if err == nil {
		_, err = io.WriteString(s, fmt.Sprintf("%s<testsuites tests=\"%d\" failures=\"%d\">\n%s\n</testsuites>\n", xml.Header, suite.Tests, suite.Failures, body))
	}
	return err
}
