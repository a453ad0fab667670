package render

import (
	"cmp"

	"jrnl/internal/relay"
)

// Outboxes lays out how outboxes stand, with any items that they list.
func (p *Page) Outboxes(all []*relay.Status) {
	for _, s := range all {
		style := &p.Warn
		if s.State == relay.Online || s.State == relay.Idle {
			style = &p.Good
		}
		p.Gap()
		p.Line(In(&p.Bold, "%s", s.Target))
		p.Indented(2, In(style, "%s", s.State), In(&p.Faint, "since %s;", p.Time(s.Since.UnixMilli())), Plain("%s waiting, %s set aside", Number(s.Pending), Number(s.Failed)))
		for _, it := range s.Items {
			if it.Status == "pending" {
				p.Indented(2, In(&p.Accent, "%s", it.ID), In(&p.Faint, "waiting"), Plain("%s %s", it.Method, it.Path))
				continue
			}
			p.Indented(2, In(&p.Accent, "%s", it.ID), In(&p.Bad, "%s", it.Reason), Plain("%s %s", it.Method, cmp.Or(it.Path, "(no path)")))
			p.Indented(4, Plain("%s %s", it.Message, appendOneLine(nil, it.Errors)))
		}
		if s.Failed > 0 && len(s.Items) > 0 {
			p.Hint(2, "hint:", "jrnl outbox keep-mine ID or take-theirs ID settles a conflict; retry ID or discard ID, any write")
		}
	}
}
