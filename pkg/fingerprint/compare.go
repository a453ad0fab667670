package fingerprint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"jrnl/internal/jsonpath"
)

// A ChangeKind says what happened to a member.
type ChangeKind string

// The changes. Renamed is a guess: a member went, and one of its shape came.
const (
	Added   ChangeKind = "added"
	Removed ChangeKind = "removed"
	Retyped ChangeKind = "retyped"
	Renamed ChangeKind = "renamed"
)

// A Change is one difference between two shapes.
type Change struct {
	Kind    ChangeKind `json:"kind"`
	Path    string     `json:"path"`
	NewPath string     `json:"newPath,omitempty"`
	From    *Shape     `json:"from,omitempty"`
	To      *Shape     `json:"to,omitempty"`
}

func (c Change) String() string {
	switch c.Kind {
	case Added:
		return fmt.Sprintf("%s:%s was added", c.Path, c.To)
	case Removed:
		return fmt.Sprintf("%s:%s was removed", c.Path, c.From)
	case Renamed:
		return fmt.Sprintf("%s was likely renamed to %s", c.Path, c.NewPath)
	}
	return fmt.Sprintf("%s was retyped from %s to %s", cmp.Or(c.Path, "the payload"), c.From, c.To)
}

// A Verdict sums up changes.
type Verdict string

// The verdicts. The producer's replay refuses an additive change too.
const (
	Identical Verdict = "identical"
	Additive  Verdict = "additive"
	Breaking  Verdict = "breaking"
)

// Judge returns the verdict on some changes.
func Judge(changes []Change) Verdict {
	switch {
	case len(changes) == 0:
		return Identical
	case slices.ContainsFunc(changes, func(c Change) bool { return c.Kind != Added }):
		return Breaking
	}
	return Additive
}

// Compare returns how one shape became another, member by member.
func Compare(from, to *Shape) []Change { return compare(nil, from, to) }

func compare(path jsonpath.Path, from, to *Shape) []Change {
	switch {
	case from.String() == to.String():
		return nil
	case from.Kind != to.Kind || from.Name != to.Name:
	case from.Kind == Struct:
		return compareMembers(path, from, to)
	case from.Kind == List, from.Kind == Map && from.Key.String() == to.Key.String():
		return compare(path.With(jsonpath.Step{InArray: true, Index: jsonpath.Every}), from.Elem, to.Elem)
	case from.Elem != nil && to.Elem != nil && from.Kind != Map && (from.Unwrap().Kind == Struct || from.Unwrap().Kind == List):
		return compare(path, from.Elem, to.Elem)
	}
	return []Change{{Kind: Retyped, Path: path.String(), From: from, To: to}}
}

func compareMembers(path jsonpath.Path, from, to *Shape) (changes []Change) {
	at := func(key string) jsonpath.Path { return path.With(jsonpath.Step{Key: key}) }
	var removed, added []Member
	for _, m := range from.Members {
		if now := to.Member(m.Key); now != nil {
			changes = append(changes, compare(at(m.Key), m.Shape, now)...)
		} else {
			removed = append(removed, m)
		}
	}
	for _, m := range to.Members {
		if from.Member(m.Key) == nil {
			added = append(added, m)
		}
	}
	for {
		was, now, best := -1, -1, -1
		for i, r := range removed {
			for k, a := range added {
				if score := likeness(r.Key, a.Key); score > best && r.Shape.String() == a.Shape.String() {
					was, now, best = i, k, score
				}
			}
		}
		if best < 0 {
			break
		}
		changes = append(changes, Change{Renamed, at(removed[was].Key).String(), at(added[now].Key).String(), removed[was].Shape, added[now].Shape})
		removed, added = slices.Delete(removed, was, was+1), slices.Delete(added, now, now+1)
	}
	for _, m := range removed {
		changes = append(changes, Change{Kind: Removed, Path: at(m.Key).String(), From: m.Shape})
	}
	for _, m := range added {
		changes = append(changes, Change{Kind: Added, Path: at(m.Key).String(), To: m.Shape})
	}
	return changes
}

// likeness counts the pairs of letters in a that b has too.
func likeness(a, b string) (shared int) {
	a, b = strings.ToLower(a), strings.ToLower(b)
	for i := 2; i <= len(a); i++ {
		if strings.Contains(b, a[i-2:i]) {
			shared++
		}
	}
	return shared
}
