package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"jrnl/pkg/logentry"
)

// printed prints each line as a batch of its own, as a follower does.
func printed(t *testing.T, format string, width int, lines ...string) []string {
	t.Helper()
	var out strings.Builder
	p := &EntryPrinter{Screen: &Screen{Writer: &out, IsTerminal: true, Width: width}, Format: format}
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	for _, line := range lines {
		var e logentry.Entry
		if err := new(logentry.Decoder).Decode([]byte(line), &e); err != nil {
			t.Fatal(err)
		}
		b := p.Batch()
		b.Add([]byte(line), &e)
		if err := b.Flush(); err != nil {
			t.Fatal(err)
		}
	}
	return strings.Split(strings.TrimSpace(out.String()), "\n")
}

func TestColumnsStayInPlace(t *testing.T) {
	var lines []string
	for _, entity := range []string{"a", strings.Repeat("x", 200), strings.Repeat("家", 40), `\u001b[2J\n`, ""} {
		const format = `{"entityKey":"%s","actionType":"Pay","principal":"chloé","payload":"%s","timestampMs":1}`
		lines = append(lines, fmt.Sprintf(format, entity, strings.Repeat("p", 300)))
	}
	for _, width := range []int{60, 80, 160} {
		for _, lines := range [][]string{lines, lines[1:]} {
			rows := printed(t, "text", width, lines...)
			if len(rows) != len(lines)+1 {
				t.Fatalf("at %d columns:\n%s", width, strings.Join(rows, "\n"))
			}
			for _, row := range rows[1:] {
				before, _, _ := strings.Cut(row, "Pay")
				isInPlace := ansi.StringWidth(before) == strings.Index(rows[0], "ACTION")
				if !isInPlace || ansi.StringWidth(row) > width || !strings.Contains(row, "chloé") {
					t.Errorf("at %d columns:\n%s\n%s", width, rows[0], row)
				}
			}
		}
	}
}

func TestDetailIsWholeAndSafe(t *testing.T) {
	long := strings.Repeat("z", 500)
	rows := printed(t, "detail", 80, `{"actionType":"A","error":"`+long+`\nprincipal  root","\u001b[2J":"\u202e"}`)
	text := strings.Join(rows, "\n")
	if strings.Count(text, "z") != len(long) || strings.ContainsAny(text, "\x1b\u202e") {
		t.Errorf("it is cut or unsafe:\n%q", text)
	}
	for _, row := range rows {
		if len(row) > 80 || strings.HasPrefix(row, "principal") || strings.HasPrefix(row, "z") {
			t.Errorf("a value has left its column: %s", row)
		}
	}
}
