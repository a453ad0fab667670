package keep

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"jrnl/internal/fault"
	"jrnl/internal/journal"
	"jrnl/pkg/segment"
)

// How long the idempotency keys of a sealed segment count.
const (
	KeyWindow = 24 * time.Hour   // for append
	ForEver   = time.Duration(0) // for a sink, whose senders may come back at any time
)

// OpenWriter returns a Writer that knows the journal around its file. The keys of
// sealed segments count for window after their sealing.
func (k *Keeper) OpenWriter(path string, window time.Duration, mended func(Step)) (*segment.Writer, error) {
	if err := checkNotSealed(path); err != nil {
		return nil, err
	}
	return segment.OpenWriter(path, segment.WriterOptions{
		Guard: k.Guard, MaxLine: k.Read.Scan.MaxLine,
		Mended: func(m segment.Mend) { mended(MendStep(path, m)) },
		Sealed: func() (sealed segment.Sealed, err error) {
			j, err := journal.At(path)
			if err != nil {
				return sealed, err
			}
			j.Close() // sealed segments are opened one by one
			sealed.LastSeq = func() (uint64, error) { return k.lastSeq(j) }
			for _, seg := range j.Sealed() {
				if seg.Missing {
					continue
				}
				sealedAt := seg.Info().ModTime()
				if sealed.Like = seg.Info(); seg.Listed != nil {
					sealedAt = seg.Listed.SealedAt
				}
				if window == ForEver || time.Since(sealedAt) < window {
					sealed.Keyed = append(sealed.Keyed, seg.Open)
				}
			}
			if window == ForEver {
				err = k.addPrunedKeys(j, &sealed)
			}
			return sealed, err
		},
	})
}

func checkNotSealed(path string) error {
	info, _ := os.Stat(path) // the Writer reports what is wrong
	if _, compression := segment.SplitExt(path); compression != segment.None || path == "-" || strings.HasSuffix(path, ".manifest.json") || info != nil && info.IsDir() {
		return fault.Usage.New("%s cannot be an active file", path).WithHint("name a plain file, such as app.jsonl")
	}
	sealed, isOwn := journal.LooksSealed(path)
	if sealed && !isOwn && info != nil {
		h, err := journal.Find([]string{path}, journal.FindOptions{})
		if err != nil {
			return err
		}
		defer h.Close()
		isOwn = slices.ContainsFunc(h.Parts(), func(p journal.Part) bool { return os.SameFile(p.Info(), info) && p.Listed != nil })
	}
	if isOwn {
		return fault.Usage.New("%s is the name of a sealed segment", path).WithHint("append to the journal's active file")
	}
	return nil
}

// CheckWritable makes the checks of a Writer, and changes nothing.
func (k *Keeper) CheckWritable(path string) error {
	if err := checkNotSealed(path); err != nil {
		return err
	}
	f, err := segment.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	_, _, err = k.PlanAppend(f, cmp.Or(k.Read.Scan.MaxLine, segment.DefaultMaxLine))
	return err
}

func (k *Keeper) lastSeq(j *journal.Journal) (seq uint64, err error) {
	for _, seg := range slices.Backward(j.Sealed()) {
		if seg.Listed != nil {
			seq = seg.Listed.LastSeq
		} else if last, err := journal.LastEntry([]journal.Part{{Segment: seg}}, k.Read.Scan); err != nil {
			return 0, err
		} else if last != nil {
			seq = last.Seq
		}
		if seq != 0 {
			return seq, nil
		}
	}
	for _, r := range j.Pruned() {
		seq = cmp.Or(r.LastSeq, seq)
	}
	return seq, nil
}
