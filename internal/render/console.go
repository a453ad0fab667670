// Package render lays out entries and reports for terminals and for programs.
// Whatever came from a journal or a file name passes through Safe on its way to
// a terminal.
package render

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"
	"golang.org/x/term"

	"jrnl/internal/exit"
)

// A Screen is one output stream, and what it can show.
type Screen struct {
	io.Writer
	IsTerminal bool
	Width      int            // 0 if lines may be of any length
	Zone       *time.Location // in which text shows times

	Bold, Faint, Good, Warn, Bad, Accent lipgloss.Style
}

// NewScreen looks at a file. color is auto, always or never.
func NewScreen(file *os.File, color string) *Screen {
	s := &Screen{Writer: file, Zone: time.UTC, IsTerminal: term.IsTerminal(int(file.Fd()))}
	if s.IsTerminal {
		s.Width, _, _ = term.GetSize(int(file.Fd())) // 0 if it is not known
	}
	if columns, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && columns > 0 {
		s.Width = columns
	}
	// The 16 basic colours follow the user's theme, and need no query of the terminal.
	r := lipgloss.NewRenderer(io.Discard)
	r.SetColorProfile(termenv.Ascii)
	if color == "always" || color == "auto" && s.IsTerminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" {
		r.SetColorProfile(termenv.ANSI)
	}
	ink := func(code string) lipgloss.Style { return r.NewStyle().Foreground(lipgloss.Color(code)) }
	s.Bold, s.Faint = r.NewStyle().Bold(true), r.NewStyle().Faint(true)
	s.Bad, s.Good, s.Warn, s.Accent = ink("1"), ink("2"), ink("3"), ink("6")
	return s
}

// Data returns the writer for JSON and CSV: exact, except that on a terminal
// control characters are escaped.
func (s *Screen) Data() io.Writer {
	if s.IsTerminal {
		return safeWriter{s.Writer}
	}
	return s.Writer
}

// JSON writes one document, indented on a terminal.
func (s *Screen) JSON(v any) error {
	encoder := json.NewEncoder(s.Data())
	encoder.SetEscapeHTML(false)
	if s.IsTerminal {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(v)
}

// A Console is standard output and standard error.
type Console struct {
	Out, Err *Screen

	mu       sync.Mutex // guards Err and progress
	progress *progress
}

// Notef writes a remark to standard error.
func (c *Console) Notef(format string, args ...any) {
	c.message(c.Err.Faint.Render("jrnl: note:"), fmt.Sprintf(format, args...), "")
}

// Warnf writes a warning to standard error.
func (c *Console) Warnf(format string, args ...any) {
	c.message(c.Err.Warn.Render("jrnl: warning:"), fmt.Sprintf(format, args...), "")
}

// Fail writes the error that ends a command.
func (c *Console) Fail(err *exit.Error, asJSON bool) {
	if !asJSON {
		c.message(c.Err.Bad.Render("jrnl:"), strings.ReplaceAll(err.Error(), "\n", "; "), err.Hint)
		return
	}
	type body struct {
		Kind    exit.Kind `json:"kind"`
		Message string    `json:"message"`
		Hint    string    `json:"hint,omitempty"`
	}
	c.StopProgress()
	_ = c.Err.JSON(map[string]body{"error": {err.Kind, err.Error(), err.Hint}}) // nowhere is left to report to
}

func (c *Console) message(label, text, hint string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.progress.clear()
	text = label + " " + Safe(text) + "\n"
	if hint != "" {
		text += c.Err.Accent.Render("hint:") + " " + Safe(hint) + "\n"
	}
	_, _ = io.WriteString(c.Err, text) // nowhere is left to report to
}

// Confirm asks a question on the terminal. Without one, the answer is no.
func (c *Console) Confirm(stdin *os.File, question string) (yes, asked bool) {
	if !c.Err.IsTerminal || !term.IsTerminal(int(stdin.Fd())) {
		return false, false
	}
	c.StopProgress()
	_, err := fmt.Fprintf(c.Err, "%s [y/N] ", Safe(question))
	answer, readErr := bufio.NewReader(stdin).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	return cmp.Or(err, readErr) == nil && (answer == "y" || answer == "yes"), true
}
