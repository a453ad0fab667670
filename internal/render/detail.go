package render

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"jrnl/internal/jsonpath"
	"jrnl/pkg/logentry"
)

// detailIndent is the column at which values start. Only jrnl's own labels stand to the left of it.
const detailIndent = len("idempotencyKey  ")

// addDetail gives each value of an entry that is not empty a line, and cuts none.
func (b *Batch) addDetail(line []byte, e *logentry.Entry) {
	defer func() { b.out = append(b.out, '\n') }()
	if b.Fields != nil {
		for i := range b.Fields {
			b.addLabelled(b.Fields[i].Name, string(b.shown(&b.Fields[i], e)))
		}
		return
	}
	b.addLabelled("time", b.Screen.formatTime(e.TimestampMs, preciseTime))
	if b.showsJournal() {
		b.addLabelled("journal", b.Place.Journal)
	}
	for m := range jsonpath.Root(bytes.TrimSpace(line)).Members() {
		key, value := m.Key.String(), m.Text()
		field := logentry.FieldOf([]byte(key))
		if len(value) == 0 {
			continue
		}
		if field == logentry.Payload || field == logentry.Result || m.Kind() != jsonpath.String {
			b.addLabelled(key, b.jsonLines(value)...)
		} else {
			b.addLabelled(key, string(value))
		}
	}
}

// jsonLines indents JSON that is too long for a line. Anything else stays one line.
func (b *Batch) jsonLines(value []byte) []string {
	const maxContainers = 1000 // indenting costs the square of the depth
	isShort := len(value) <= max(b.Screen.Width, 80)-detailIndent
	var indented bytes.Buffer
	if isShort || bytes.Count(value, []byte("["))+bytes.Count(value, []byte("{")) > maxContainers {
		return []string{string(value)}
	}
	if err := json.Indent(&indented, value, "", "  "); err != nil {
		return []string{string(value)}
	}
	return strings.Split(strings.TrimSpace(indented.String()), "\n")
}

// addLabelled adds a value beside its label, wrapped so that it stays to the right of the labels.
func (b *Batch) addLabelled(label string, lines ...string) {
	label = Safe(label)
	b.out = append(b.out, Cell{Style: &b.Screen.Faint}.paint(label)...)
	padding := detailIndent - ansi.StringWidth(label)
	if padding < 1 {
		b.out, padding = append(b.out, '\n'), detailIndent
	}
	for _, line := range lines {
		for part := range strings.SplitSeq(ansi.Hardwrap(Safe(line), b.Screen.Width-detailIndent, true), "\n") {
			b.out = append(append(append(b.out, strings.Repeat(" ", padding)...), part...), '\n')
			padding = detailIndent
		}
	}
}
