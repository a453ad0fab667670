// Package config reads the YAML and JSON files that people write, and blames
// each fault on its line. Values keep the text that they were written with.
package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"jrnl/pkg/rulefile"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the largest file that is read.
const MaxSize = 16 << 20

// ReadText returns a file as UTF-8, whatever byte order mark it was saved with.
func ReadText(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, &rulefile.Error{File: path, Cause: errors.Unwrap(err).Error()}
	}
	defer f.Close() //nolint:errcheck // only read
	limited := &io.LimitedReader{R: f, N: MaxSize + 1}
	text, err := io.ReadAll(transform.NewReader(limited, unicode.BOMOverride(encoding.UTF8Validator)))
	switch {
	case limited.N == 0:
		return nil, &rulefile.Error{File: path, Cause: fmt.Sprintf("the file is larger than the limit of %d MiB", MaxSize>>20)}
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return nil, &rulefile.Error{File: path, Line: 1 + bytes.Count(text, []byte("\n")), Cause: "the text is not UTF-8; save the file as UTF-8"}
	case err != nil:
		return nil, &rulefile.Error{File: path, Cause: err.Error()}
	}
	return text, nil
}

// Load reads a file: as JSON if its name ends in .json, and otherwise as YAML.
func Load(path string) (Node, error) {
	text, err := ReadText(path)
	if err != nil {
		return Node{}, err
	}
	return Parse(path, text)
}

var yamlErrorRE = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// Parse is Load for text that has been read.
func Parse(name string, text []byte) (Node, error) {
	if strings.EqualFold(filepath.Ext(name), ".json") {
		return parseJSON(name, text)
	}
	var doc, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&doc)
	if errors.Is(err, io.EOF) {
		return Node{}, &rulefile.Error{File: name, Cause: "the file is empty"}
	}
	for err == nil { // an empty document may hide a later one
		if err = decoder.Decode(&second); err == nil && second.Content[0].Tag != "!!null" {
			return Node{}, &rulefile.Error{File: name, Line: second.Line, Cause: "a second document begins here; keep one to a file"}
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		line := 0
		if m := yamlErrorRE.FindStringSubmatch(err.Error()); m != nil {
			line, _ = strconv.Atoi(m[1]) // 0 if there is none
		}
		return Node{}, &rulefile.Error{File: name, Line: max(line, 1), Cause: "not valid YAML: " + yamlErrorRE.ReplaceAllString(err.Error(), "") + " (use plain spaces, not tabs or no-break spaces, and put shapes and paths in quotes)"}
	}
	root := Node{doc.Content[0], name}
	if budget := 4 * MaxSize; !fits(root.node, &budget, 0) {
		return Node{}, root.Errorf("aliases make the file larger or deeper than the limit")
	}
	return root, nil
}

// fits reports whether n stays small when its aliases are followed.
func fits(n *yaml.Node, budget *int, depth int) bool {
	if *budget -= 16 + len(n.Value); *budget < 0 || depth > 1000 {
		return false
	}
	for _, child := range n.Content {
		if !fits(child, budget, depth+1) {
			return false
		}
	}
	return n.Alias == nil || fits(n.Alias, budget, depth+1)
}

// parseJSON gives JSON the form of YAML's nodes, so that one reader serves both.
func parseJSON(name string, text []byte) (Node, error) {
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		line := 1
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line += bytes.Count(text[:syntax.Offset], []byte("\n"))
		}
		return Node{}, &rulefile.Error{File: name, Line: line, Cause: "not valid JSON: " + err.Error()}
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	line, counted := 1, int64(0)
	var next func() *yaml.Node
	next = func() *yaml.Node {
		token, _ := decoder.Token() // the text is valid
		line, counted = line+bytes.Count(text[counted:decoder.InputOffset()], []byte("\n")), decoder.InputOffset()
		n := &yaml.Node{Kind: yaml.ScalarNode, Line: line, Value: fmt.Sprint(token)}
		switch token := token.(type) {
		case nil:
			n.Value, n.Tag = "null", "!!null"
		case string:
			n.Style = yaml.DoubleQuotedStyle
		case json.Delim:
			if n.Kind = yaml.SequenceNode; token == '{' {
				n.Kind = yaml.MappingNode
			}
			for decoder.More() {
				n.Content = append(n.Content, next())
			}
			_, _ = decoder.Token()
		}
		return n
	}
	return Node{next(), name}, nil
}
