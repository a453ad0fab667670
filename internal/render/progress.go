package render

import (
	"time"

	"github.com/schollz/progressbar/v3"
)

type progress struct {
	bar     *progressbar.ProgressBar // nil for the first second
	started time.Time
	done    int64
}

func (p *progress) clear() {
	if p != nil && p.bar != nil {
		_ = p.bar.Clear() // progress is only a courtesy
	}
}

// Progress returns a function to tell of bytes done, out of total (0 if that is
// not known). A bar shows on a terminal once the work has lasted a second.
func (c *Console) Progress(label string, total int64) func(int64) {
	c.StopProgress()
	if !c.Err.IsTerminal {
		return nil
	}
	if total == 0 {
		total = -1
	}
	p := &progress{started: time.Now()}
	c.progress = p
	return func(bytes int64) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if p.done += bytes; c.progress != p || time.Since(p.started) < time.Second {
			return
		}
		if p.bar == nil {
			p.bar = progressbar.NewOptions64(total,
				progressbar.OptionSetWriter(c.Err), progressbar.OptionSetDescription(label),
				progressbar.OptionSetWidth(20), progressbar.OptionSetPredictTime(false),
				progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0))
		}
		if total < 0 || p.done < total {
			_ = p.bar.Set64(p.done) // progress is only a courtesy
		}
	}
}

// StopProgress takes the bar off the screen.
func (c *Console) StopProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.progress.clear()
	c.progress = nil
}
