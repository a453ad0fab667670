package journal_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

func TestAModuleOutsideTheTree(t *testing.T) {
	t.Parallel()
	root, err := filepath.Abs("../..")
	dir := t.TempDir()
	mod, err1 := os.ReadFile(root + "/go.mod")
	sum, err2 := os.ReadFile(root + "/go.sum")
	ours := strings.Replace(string(mod), "module jrnl", fmt.Sprintf("module stranger\nrequire jrnl v0.0.0\nreplace jrnl => %q", root), 1)
	check(t, err, err1, err2, os.CopyFS(dir, os.DirFS("testdata/stranger")), os.CopyFS(dir+"/bank", os.DirFS(root+"/testdata/bank")),
		os.WriteFile(dir+"/go.mod", []byte(ours), 0o644), os.WriteFile(dir+"/go.sum", sum, 0o644))
	cmd := exec.Command("go", "run", ".", "bank", root+"/testdata/migrations")
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil || string(out) != "160 read, 60 migrated\nfollowed Close\n" {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestNoExportedNameMentionsAnInternalType(t *testing.T) {
	sources, err := filepath.Glob("../*/*.go")
	check(t, err)
	for _, source := range sources {
		file, err := parser.ParseFile(token.NewFileSet(), source, nil, 0)
		check(t, err)
		internal := map[string]bool{}
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			internal[path.Base(imported)] = strings.HasPrefix(imported, "jrnl/internal/")
		}
		if strings.HasSuffix(source, "_test.go") || !ast.FileExports(file) {
			continue
		}
		ast.Inspect(file, func(node ast.Node) bool {
			switch n := node.(type) {
			case *ast.BlockStmt:
				return false
			case *ast.FuncDecl:
				return n.Recv == nil || ast.IsExported(strings.TrimPrefix(types.ExprString(n.Recv.List[0].Type), "*"))
			case *ast.ValueSpec:
				return n.Type != nil // an error's value may come from anywhere
			case *ast.SelectorExpr:
				if internal[types.ExprString(n.X)] {
					t.Errorf("%s exports %s", source, types.ExprString(n))
				}
			}
			return true
		})
	}
}
