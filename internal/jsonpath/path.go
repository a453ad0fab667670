// Package jsonpath is the one grammar for naming values inside JSON: dotted keys,
// [] for every element, [2] for one, and a quoted segment for a literal key. It
// reads and edits documents without touching a byte that it was not asked to.
//
// Every function takes its document to be valid JSON: check that first.
package jsonpath

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"jrnl/pkg/logentry"
)

// A Path leads from the top of a document to some of its values.
type Path []Step

// A Step goes to a member of an object or, if InArray is set, to elements.
type Step struct {
	Key     string
	InArray bool
	Index   int // Every, or one element
}

// Every is the Index of a step to all elements, or to all values of an object.
const Every = -1

const bareKey = `[^\s.\[\]"=!<>~,{}]+`

var (
	keyRE   = regexp.MustCompile(`^(?:` + bareKey + `|"(?:[^"\\]|\\.)*")`)
	bareRE  = regexp.MustCompile(`^` + bareKey + `$`)
	indexRE = regexp.MustCompile(`^\[(\d{0,9})\]`)
)

// Parse reads a path.
func Parse(text string) (Path, error) {
	path, rest, err := Cut(text)
	if err == nil && rest != "" {
		err = syntaxError(text, rest)
	}
	return path, err
}

// Cut reads the path with which text begins, and returns what follows it.
func Cut(text string) (path Path, rest string, err error) {
	for rest = text; ; {
		if m := indexRE.FindStringSubmatch(rest); m != nil {
			index, err := strconv.Atoi(m[1])
			if err != nil {
				index = Every
			}
			path, rest = append(path, Step{InArray: true, Index: index}), rest[len(m[0]):]
			continue
		}
		if len(path) > 0 {
			if !strings.HasPrefix(rest, ".") {
				return path, rest, nil
			}
			rest = rest[1:]
		}
		key := keyRE.FindString(rest)
		size := len(key)
		if key == "" || key[0] == '"' && json.Unmarshal([]byte(key), &key) != nil {
			return nil, "", syntaxError(text, rest)
		}
		path, rest = append(path, Step{Key: key}), rest[size:]
	}
}

func syntaxError(text, rest string) error {
	return fmt.Errorf(`path %q goes wrong at character %d: write a.b, a[], a[2], or "a.b" for a key with odd characters`, text, len(text)-len(rest)+1)
}

func (p Path) String() string {
	var text []byte
	for i, step := range p {
		if !step.InArray && i > 0 {
			text = append(text, '.')
		}
		switch {
		case step.InArray && step.Index == Every:
			text = append(text, "[]"...)
		case step.InArray:
			text = fmt.Appendf(text, "[%d]", step.Index)
		case bareRE.MatchString(step.Key):
			text = append(text, step.Key...)
		default:
			text = logentry.AppendString(text, []byte(step.Key))
		}
	}
	return string(text)
}

// Spreads reports whether p can lead to more than one value.
func (p Path) Spreads() bool { return slices.Contains(p, Step{InArray: true, Index: Every}) }

// With returns a new path that goes one step further.
func (p Path) With(step Step) Path { return append(slices.Clip(p), step) }
