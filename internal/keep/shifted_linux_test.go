package keep_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"jrnl/internal/durable"
	"jrnl/internal/keep"
	"jrnl/internal/sample"
	"jrnl/pkg/journal"
)

var sealPlain = on(func(k *keep.Keeper, v *journal.View) error { return k.Seal(ctx, v, keep.Sealing{Confirm: yes}) })

func TestAKilledInstallIsFinishedAfterLogrotateHasCompressed(t *testing.T) {
	live, out, source := t.TempDir(), t.TempDir()+"/out", sample.New(sample.Options{})
	check(t, os.WriteFile(live+"/app.jsonl.1", source.Lines(3), 0o644), os.WriteFile(live+"/app.jsonl", source.Lines(3), 0o644),
		sealPlain(new(keep.Keeper), live, ""), redact(new(keep.Keeper), live, out))
	dying, isDead := new(keep.Keeper), false
	dying.Disk.Before = func(op durable.Op, path string) error {
		if isDead = isDead || op == durable.OpRemove && path == live+"/app.jsonl.1"; isDead {
			return errors.New("killed")
		}
		return nil
	}
	if err := install(dying, live, out); err == nil {
		t.Fatal("the install was not interrupted")
	}
	logrotate := exec.Command("sh", "-c", "gzip -c app.jsonl.1 > app.jsonl.2.gz && mv app.jsonl app.jsonl.1")
	logrotate.Dir = live
	check(t, logrotate.Run(), os.WriteFile(live+"/app.jsonl", source.Lines(2), 0o644), install(new(keep.Keeper), live, out))
	if got, err := seqs(live); err != nil || !slices.Equal(got, []uint64{1, 2, 3, 4, 5, 6, 7, 8}) {
		t.Fatal(got, err)
	}
}

// bytesRead returns how much this process has read so far.
func bytesRead(t *testing.T) (n int) {
	data, err := os.ReadFile("/proc/self/io")
	if err != nil {
		t.Skip(err)
	}
	_, err = fmt.Sscanf(string(data), "rchar: %d", &n)
	check(t, err)
	return n
}

func TestListingShiftedFilesThatStartAlikeIsLinear(t *testing.T) {
	const files = 60
	live, size := scratch(t), 0
	path := func(n int) string { return fmt.Sprintf("%s/app.jsonl.%d", live, n) }
	for n := 1; n <= files; n++ {
		const line = `{"actionType":"A","payload":"\"%s\"","timestampMs":%d}` + "\n"
		data := fmt.Appendf(nil, `{"actionType":"Start"}`+"\n"+line, strings.Repeat("x", 9000), 1790000000000-n)
		size += len(data)
		check(t, os.WriteFile(path(n), data, 0o644))
	}
	check(t, os.WriteFile(live+"/app.jsonl", nil, 0o644), sealPlain(new(keep.Keeper), live, ""))
	for n := files; n > 0; n-- {
		check(t, os.Rename(path(n), path(n+1)))
	}
	before := bytesRead(t)
	v, err := journal.Open(ctx, live, journal.Options{})
	check(t, err)
	if read := bytesRead(t) - before; read > 5*size || len(v.Sealed()) != files {
		t.Errorf("listing %d segments of %d bytes has read %d", len(v.Sealed()), size, read)
	}
}
