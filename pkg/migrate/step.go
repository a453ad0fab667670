package migrate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"jrnl/internal/config"
	"jrnl/internal/jsonpath"
	"jrnl/internal/script"
)

// Undecided is the step by which a drafted set marks what a person has to decide.
// A set that has one does not load.
const Undecided = "TODO"

// A step is one edit to a payload.
type step struct {
	verb string
	node config.Node
	path jsonpath.Path

	// anchor is how much of path must be there for the step to apply. Objects
	// beyond it are made as needed.
	anchor int

	to        jsonpath.Path     // rename
	value     []byte            // default, set
	kind      string            // convert
	values    map[string][]byte // map
	expr      *script.Expr      // compute
	mayFloat  bool              // compute: the new shape will judge a float
	fillsNull bool              // default: the new shape has no room for null
}

var stepKeys = map[string][]string{
	"rename": {"from!", "to!"}, "default": {"path!", "value!"}, "set": {"path!", "value!"}, "remove": {"path!"},
	"convert": {"path!", "to!"}, "map": {"path!", "values!"}, "compute": {"path!", "expr!"},
}

func readSteps(n config.Node) (steps []*step, err error) {
	items, err := n.List()
	for _, item := range items {
		pairs, err := item.Pairs()
		if err != nil || len(pairs) != 1 {
			return nil, item.Errorf("a step is one verb with its arguments, as in - remove: memo")
		}
		s, err := readStep(pairs[0])
		if err != nil {
			return nil, err
		}
		steps = append(steps, s)
	}
	return steps, err
}

func readStep(p config.Pair) (s *step, err error) {
	fields := map[string]config.Node{"path": p.Value}
	switch keys, known := stepKeys[p.Name]; {
	case p.Name == Undecided:
		question, _ := p.Value.Text() // it fails either way
		return nil, p.Key.Errorf("this needs a decision: %s", question)
	case !known:
		return nil, p.Key.Errorf("unknown step %q; the steps are %s", p.Name, strings.Join(slices.Sorted(maps.Keys(stepKeys)), ", "))
	case p.Name != "remove" || p.Value.IsMap():
		if fields, err = p.Value.Fields(keys...); err != nil {
			return nil, err
		}
	}
	s = &step{verb: p.Name, node: p.Key}
	if s.path, err = readPath(cmp.Or(fields["path"], fields["from"])); err != nil {
		return nil, err
	}
	s.anchor = arrayPrefix(s.path)
	switch s.verb {
	case "rename":
		if s.to, err = readPath(fields["to"]); err == nil {
			err = s.checkRename()
		}
	case "default", "set":
		s.value, err = fields["value"].AppendJSON(nil)
	case "convert":
		if s.kind, _ = fields["to"].Text(); !slices.Contains([]string{"string", "int", "float", "bool"}, s.kind) {
			err = fields["to"].Errorf("convert goes to string, int, float or bool")
		}
	case "map":
		err = s.readValues(fields["values"])
	case "compute":
		source, _ := fields["expr"].Text() // what is not text is no expression either
		if s.expr, err = script.ParseExpr(source); err != nil {
			err = fields["expr"].Errorf("%v", err)
		}
	}
	return s, err
}

func readPath(n config.Node) (jsonpath.Path, error) {
	text, err := n.Text()
	if err != nil {
		return nil, err
	}
	path, err := jsonpath.Parse(text)
	if err != nil {
		return nil, n.Errorf("%v", err)
	}
	return path, nil
}

// arrayPrefix returns how many steps it takes to pass the last array.
func arrayPrefix(path jsonpath.Path) int {
	for i, step := range slices.Backward(path) {
		if step.InArray {
			return i + 1
		}
	}
	return 0
}

func (s *step) checkRename() error {
	switch {
	case slices.Equal(s.path, s.to):
		return s.node.Errorf("rename goes from %s to itself", s.path)
	case s.anchor == len(s.path) || s.anchor == len(s.to) || !slices.Equal(s.path[:s.anchor], s.to[:arrayPrefix(s.to)]):
		return s.node.Errorf("rename moves a key within one element, so %s and %s must pass through the same arrays", s.path, s.to)
	}
	return nil
}

func (s *step) readValues(n config.Node) error {
	pairs, err := n.Pairs()
	s.values = map[string][]byte{}
	for i := 0; i < len(pairs) && err == nil; i++ {
		s.values[pairs[i].Name], err = pairs[i].Value.AppendJSON(nil)
	}
	return err
}
