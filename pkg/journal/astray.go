package journal

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"jrnl/internal/discover"
	"jrnl/internal/writers"
)

// A Stray is a file that the application still writes, though it is no longer part of the
// journal: sed -i or an editor has deleted it, or has kept it as a backup.
type Stray struct {
	*Finding
	File string // opens it, through /proc

	isDeleted bool
}

// Strays looks through /proc, so it is not for every poll. Its answer can be a moment old.
func (v *View) Strays() (strays []Stray) {
	if v.IsStream() {
		return nil
	}
	files, findings := v.DeletedFiles(), v.DeletedWriters()
	for i := range min(len(files), len(findings)) {
		strays = append(strays, Stray{findings[i].failing(Accounted), files[i], true})
	}
	for _, unread := range v.Findings {
		name := filepath.Base(unread.Path)
		if v.Claims(name) || !discover.HasStem(name, v.Name) {
			continue
		}
		// The application appends, and a tool that is making a backup does not.
		for _, h := range writers.Appending(filepath.Join(resolve(v.Dir), name)) {
			const message = "%s writes to this file, and no longer to %s, so its entries are not read"
			const hint = "keep it running but idle until you have rescued them, then restart it, and only then move this file: %s"
			f := newFinding(WriterOnDeletedFile, SeverityError, unread.Path, message, h.Process, v.Active)
			strays = append(strays, Stray{f.withHint(hint, v.repairCommands()).failing(Accounted), h.Link, false})
		}
	}
	return strays
}

// CheckStrays returns the *Finding of a stray, if there is one.
func (v *View) CheckStrays() error {
	if strays := v.Strays(); len(strays) > 0 {
		return strays[0].Finding
	}
	return nil
}

// CheckActive returns a *Finding if the active file is a copy of a segment or contradicts
// one, so that it must be neither added to nor sealed.
func (v *View) CheckActive() error {
	active := v.ActiveSegment()
	for _, f := range v.Findings {
		if active != nil && f.Path == active.Path && (active.IsCopy || f.Severity == SeverityError) {
			return f
		}
	}
	return nil
}

// withStrays puts the findings of the plan's strays before some others, unless nobody would hear of
// them. Any other finding about such a file gets its hint, since moving it would hide the writer.
func (p Plan) withStrays(others []*Finding) (findings []*Finding) {
	if p.Need == Readable && p.Report == nil {
		return others
	}
	for _, v := range p.views {
		for _, stray := range v.Strays() {
			findings = append(findings, stray.Finding)
			for i, f := range others {
				if f.Path == stray.Path && !stray.isDeleted {
					others[i] = new(*f).withHint("%s", stray.Hint)
				}
			}
		}
	}
	return append(findings, others...)
}

// checkStrays looks at the first poll, and then only if another file has become the active one.
func (f *Follower) checkStrays(active fs.FileInfo) error {
	if f.hasLooked && (os.SameFile(active, f.lookedAt) || active == nil && f.lookedAt == nil) {
		return nil
	}
	if f.hasLooked {
		writers.Forget()
	}
	opts := f.ReadOptions
	opts.Need, opts.Partial = Accounted, f.Partial || f.OnDamage == Skip
	for _, stray := range slices.DeleteFunc(f.view.Strays(), f.staysWith) {
		if err := opts.judge(stray.Finding); err != nil {
			return err
		}
	}
	f.hasLooked, f.lookedAt = true, active
	return nil
}

// staysWith reports whether a stray is only renamed, and the follower goes on reading it.
func (f *Follower) staysWith(stray Stray) bool {
	info, _ := os.Stat(stray.File) // nil is no match
	return !stray.isDeleted && f.held != nil && f.held.is(info)
}

// DeletedFiles returns the paths in /proc of the journal's files that have been
// deleted, as sed -i or an editor does it, and that a process is still writing.
func (v *View) DeletedFiles() (paths []string) {
	for _, h := range v.deleted() {
		paths = append(paths, h.Link)
	}
	return paths
}

// DeletedWriters returns a finding for each of the DeletedFiles.
func (v *View) DeletedWriters() (findings []*Finding) {
	for _, h := range v.deleted() {
		const message = "%s writes to a deleted file that had this name, so its entries will be lost when it stops"
		f := newFinding(WriterOnDeletedFile, SeverityError, filepath.Join(v.Dir, filepath.Base(h.Path)), message, h.Process)
		f = f.withHint("keep it running but idle until you have rescued them, and then restart it: %s", v.repairCommands())
		findings = append(findings, f.failing(Whole))
	}
	return findings
}

func (v *View) deleted() (handles []writers.Handle) {
	if v.IsStream() {
		return nil
	}
	active := filepath.Base(v.Active)
	for _, h := range writers.Deleted() {
		file := filepath.Base(h.Path)
		// An editor may first rename the file, as to app.jsonl~.
		isOurs := v.Claims(file) || discover.HasStem(file, active)
		if isOurs && filepath.Dir(h.Path) == resolve(v.Dir) {
			handles = append(handles, h)
		}
	}
	return handles
}
