package logentry

import "encoding/binary"

// AppendIdentity appends bytes that are the same for two entries exactly if one is a
// repeat of the other. That takes the same idempotency key, model, entity, action and
// outcome and, for entries that failed, the same time. So a failure never spends the
// key of its retry. An entry without a key repeats nothing, and nothing is appended.
func (e *Entry) AppendIdentity(dst []byte) []byte {
	if len(e.IdempotencyKey) == 0 {
		return dst
	}
	for _, text := range [...]Text{e.IdempotencyKey, e.ModelType, e.EntityKey, e.ActionType} {
		value := text.Value()
		dst = append(binary.AppendUvarint(dst, uint64(len(value))), value...)
	}
	if e.Outcome == Failed {
		dst = binary.BigEndian.AppendUint64(dst, uint64(e.TimestampMs))
	}
	return dst
}

// Follows reports whether seq may come after before: 1 is a restart, and 0 is absent.
func Follows(before, seq uint64) bool { return seq == before+1 || seq <= 1 }
