package fingerprint

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"jrnl/internal/config"
	"jrnl/pkg/rulefile"
)

// A FileError is a fault in a catalog, with its file and line.
type FileError = rulefile.Error

// A Name names an action. Two models may have actions of one name.
type Name struct {
	Model  string `json:"model"`
	Action string `json:"action"`
}

func (n Name) String() string { return strings.TrimPrefix(n.Model+"."+n.Action, ".") }

// Compare orders names by model, and then by action.
func (n Name) Compare(other Name) int {
	return cmp.Or(cmp.Compare(n.Model, other.Model), cmp.Compare(n.Action, other.Action))
}

// A Catalog says which shapes a build has.
type Catalog map[Name]Action

// An Action is what a catalog knows of one action.
type Action struct {
	Stamp    string // empty for a hand-written codec, whose entries are never checked
	Shape    *Shape // nil if only the stamp is known
	Coalesce bool   // only its last entry for an entity matters
}

// Names returns the names in order.
func (c Catalog) Names() []Name { return slices.SortedFunc(maps.Keys(c), Name.Compare) }

// Load adds the models of a catalog file, in YAML or JSON.
func (c Catalog) Load(path string) error {
	root, err := config.Load(path)
	if err != nil {
		return err
	}
	models, err := root.Pairs()
	if err == nil && len(models) == 0 {
		err = root.Errorf("the catalog has no model")
	}
	for i := 0; i < len(models) && err == nil; i++ {
		if isSchema(models[i].Value) {
			return models[i].Key.Errorf("this is a server's description, which does not name its model; give it as MODEL=%s", path)
		}
		err = c.addModel(models[i].Name, models[i].Value)
	}
	return err
}

// LoadModel adds one model from a file of its actions, such as a morph server's description.
func (c Catalog) LoadModel(model, path string) error {
	root, err := config.Load(path)
	if err != nil {
		return err
	}
	return c.addModel(model, root)
}

func (c Catalog) addModel(model string, actions config.Node) error {
	pairs, err := actions.Pairs()
	for i := 0; i < len(pairs) && err == nil; i++ {
		name := Name{model, pairs[i].Name}
		if _, ok := c[name]; ok {
			return pairs[i].Key.Errorf("%s is in the catalog already", name)
		}
		c[name], err = readAction(pairs[i].Value)
	}
	return err
}

// isSchema reports whether n is a JSON Schema, as a server describes an action.
func isSchema(n config.Node) bool {
	pairs, _ := n.Pairs() // whoever reads n reports what is wrong with it
	return slices.ContainsFunc(pairs, func(p config.Pair) bool {
		text, _ := p.Value.Text()
		return strings.HasPrefix(p.Name, "x-payload") || p.Name == "$schema" || p.Name == "properties" && p.Value.IsMap() || p.Name == "type" && text == "object"
	})
}

func readAction(n config.Node) (a Action, err error) {
	fields := map[string]config.Node{"shape": n}
	switch {
	case n.IsNull():
		return a, n.Errorf("a shape belongs here, or {} for an action that is never checked")
	case isSchema(n):
		pairs, _ := n.Pairs() // isSchema has read them
		clear(fields)
		for _, p := range pairs {
			fields[map[string]string{"x-payloadShape": "shape", "x-payloadFingerprint": "fingerprint"}[p.Name]] = p.Value
		}
	case n.IsMap():
		if fields, err = n.Fields("shape", "fingerprint", "coalesce"); err != nil {
			return a, err
		}
	}
	shape, err1 := fields["shape"].Text()
	stamp, err2 := fields["fingerprint"].Text()
	if a.Coalesce, err = fields["coalesce"].Bool(); cmp.Or(err, err1, err2) != nil {
		return a, cmp.Or(err, err1, err2)
	}
	if _, err := Parse(shape); err == nil && !n.IsMap() {
		shape, stamp = "", shape
	}
	if shape != "" || stamp == "" && fields["shape"].IsSet() && !isSchema(n) {
		if a.Shape, err = ParseShape(shape); err != nil {
			return a, fields["shape"].Errorf("%v", err)
		}
		a.Stamp = a.Shape.Stamps()[0]
	}
	if stamp != "" || fields["fingerprint"].IsSet() && !isSchema(n) {
		f, err := Parse(stamp)
		if err != nil {
			return a, fields["fingerprint"].Errorf("%v", err)
		}
		if a.Shape != nil && a.Shape.Fingerprint(f.Scheme) != f {
			return a, fields["fingerprint"].Errorf("the shape's fingerprint is %s, not %s", a.Stamp, f)
		}
		a.Stamp = f.String()
	}
	return a, nil
}
