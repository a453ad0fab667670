// Package migrate brings entries from the shapes that they were written with to
// those of today: migration sets, and the gate that applies them.
package migrate

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"jrnl/internal/config"
	"jrnl/pkg/fingerprint"
	"jrnl/pkg/rulefile"
)

// A FileError is a fault in a migration set, with its file and line.
type FileError = rulefile.Error

// A Version is one end of a migration.
type Version struct {
	Stamp string             // empty for unstamped entries
	Shape *fingerprint.Shape // nil if only the stamp is known
}

func (v Version) String() string { return cmp.Or(v.Stamp, "unstamped") }

// A Migration turns one version of an action into another.
type Migration struct {
	fingerprint.Name                  // Model may be empty, for every model
	NewName          fingerprint.Name // its empty parts stay as they are
	From, To         Version

	node  config.Node
	steps []*step
}

// Where returns the file and line at which m is written.
func (m *Migration) Where() string { return m.node.Where() }

// A Set is migrations that were checked together. Any goroutine may use it.
type Set struct {
	Migrations []*Migration
	SHA256     string // of the files' text

	ways map[way][]*Migration
}

type way struct{ action, stamp string }

// Load reads migration sets from files, and from the .yaml, .yml and .json files
// of directories. Any fault is a *FileError.
func Load(paths ...string) (*Set, error) {
	s, hash := &Set{ways: map[way][]*Migration{}}, sha256.New()
	for _, path := range paths {
		files, err := filesOf(path)
		for i := 0; i < len(files) && err == nil; i++ {
			var text []byte
			if text, err = config.ReadText(files[i]); err == nil {
				hash.Write(text)
				err = s.parse(files[i], text)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	s.SHA256 = fmt.Sprintf("%x", hash.Sum(nil))
	return s, s.checkCycles()
}

// Parse is Load for the text of one file.
func Parse(name string, text []byte) (*Set, error) {
	s := &Set{SHA256: fmt.Sprintf("%x", sha256.Sum256(text)), ways: map[way][]*Migration{}}
	if err := s.parse(name, text); err != nil {
		return nil, err
	}
	return s, s.checkCycles()
}

func filesOf(path string) (files []string, err error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return []string{path}, nil //nolint:nilerr // it is no directory, and reading it says what else is wrong
	}
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))) {
			files = append(files, filepath.Join(path, name))
		}
	}
	if files == nil {
		return nil, &FileError{File: path, Cause: "the directory has no .yaml, .yml or .json file"}
	}
	return files, nil
}

func (s *Set) parse(name string, text []byte) error {
	root, err := config.Parse(name, text)
	if err != nil {
		return err
	}
	fields, err := root.Fields("migrations!")
	if err != nil {
		return err
	}
	items, err := fields["migrations"].List()
	for i := 0; i < len(items) && err == nil; i++ {
		var m *Migration
		if m, err = readMigration(items[i]); err == nil {
			err = s.add(m)
		}
	}
	return err
}

func readMigration(n config.Node) (*Migration, error) {
	fields, err := n.Fields("action!", "model", "from!", "to!", "steps", "toAction", "toModel")
	if err != nil {
		return nil, err
	}
	m := &Migration{node: n}
	var errs [7]error
	m.Action, errs[0] = fields["action"].Text()
	m.Model, errs[1] = fields["model"].Text()
	m.NewName.Action, errs[2] = fields["toAction"].Text()
	m.NewName.Model, errs[3] = fields["toModel"].Text()
	m.From, errs[4] = readVersion(fields["from"])
	m.To, errs[5] = readVersion(fields["to"])
	m.steps, errs[6] = readSteps(fields["steps"])
	switch err := cmp.Or(errs[:]...); {
	case err != nil:
		return nil, err
	case m.Action == "":
		return nil, n.Errorf("action is empty")
	case m.To.Stamp == "" && (m.From.Stamp != "" || m.NewName == fingerprint.Name{}):
		return nil, fields["to"].Errorf("to must be a shape or a fingerprint")
	}
	return m, m.plan()
}

func readVersion(n config.Node) (Version, error) {
	text, err := n.Text()
	if err != nil || text == "unstamped" {
		return Version{}, err
	}
	if text != "" && text[0]-'0' <= 9 {
		f, err := fingerprint.Parse(text)
		if err != nil {
			return Version{}, n.Errorf("%v", err)
		}
		return Version{Stamp: f.String()}, nil
	}
	shape, err := fingerprint.ParseShape(text)
	if err != nil {
		return Version{}, n.Errorf("%v", err)
	}
	return Version{shape.Stamps()[0], shape}, nil
}

func (s *Set) add(m *Migration) error {
	stamps := []string{m.From.Stamp}
	if m.From.Shape != nil {
		// From a shape to itself, only its scheme 1 stamp has anywhere to go.
		if stamps = m.From.Shape.Stamps(); len(stamps) > 1 && m.From.Stamp == m.To.Stamp && m.NewName == (fingerprint.Name{}) && len(m.steps) == 0 {
			stamps = stamps[1:]
		}
	}
	for _, stamp := range stamps {
		w := way{m.Action, stamp}
		for _, other := range s.ways[w] {
			if other.Model == m.Model || other.Model == "" || m.Model == "" {
				return m.node.Errorf("there are two ways out of %s %s: this one, and the one at %s", m.Name, cmp.Or(stamp, "unstamped"), other.Where())
			}
		}
		s.ways[w] = append(s.ways[w], m)
	}
	s.Migrations = append(s.Migrations, m)
	return nil
}

// next returns the migration that leads out of a version, or nil.
func (s *Set) next(name fingerprint.Name, stamp string) *Migration {
	if s != nil {
		for _, m := range s.ways[way{name.Action, stamp}] {
			// One that only renames the model has no more to do for that model.
			if (m.Model == "" || m.Model == name.Model) && (m.NewName.Model == "" || m.rename(name) != name || m.To.Stamp != stamp) {
				return m
			}
		}
	}
	return nil
}

// misspelt returns a *FileError if a migration would lead out of a version, but
// for a slip in its name.
func (s *Set) misspelt(name fingerprint.Name, stamp string) error {
	if s != nil {
		for _, m := range s.Migrations {
			meant := fingerprint.Name{Model: cmp.Or(m.Model, name.Model), Action: m.Action}
			if m.From.Stamp == stamp && meant != name && config.Alike(meant.Model, name.Model) && config.Alike(meant.Action, name.Action) {
				return m.node.Errorf("this migration is for %s, and the journal spells it %s", m.Name, name)
			}
		}
	}
	return nil
}

func (m *Migration) rename(name fingerprint.Name) fingerprint.Name {
	return fingerprint.Name{Model: cmp.Or(m.NewName.Model, name.Model), Action: cmp.Or(m.NewName.Action, name.Action)}
}

// checkCycles walks on from every migration. A cycle that concerns just one model
// has a migration of that model in it, so it is found from there.
func (s *Set) checkCycles() error {
	for _, start := range s.Migrations {
		name, hops := start.Name, 0
		for m := start; m != nil; m = s.next(name, m.To.Stamp) {
			if name, hops = m.rename(name), hops+1; hops > len(s.Migrations)*len(s.Migrations) {
				return m.node.Errorf("this migration is part of a cycle: from %s, the chain comes back to it", m.To)
			}
		}
	}
	return nil
}

// Shape returns the shape that the set gives for a stamp, or nil.
func (s *Set) Shape(stamp string) *fingerprint.Shape {
	if s != nil {
		for _, m := range s.Migrations {
			for _, v := range []Version{m.From, m.To} {
				if v.Shape != nil && slices.Contains(v.Shape.Stamps(), stamp) {
					return v.Shape
				}
			}
		}
	}
	return nil
}
