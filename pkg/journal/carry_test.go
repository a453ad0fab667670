package journal

import "testing"

// Beyond the limit of a list, edits merge. Each place outside them must still move by the right amount.
func TestEditsCarryEveryPlaceOrSayThatTheyCannot(t *testing.T) {
	const lines, length = 9000, 10
	var edits Edits
	moved := []int64{0} // where each line starts in the result
	for i := range int64(lines) {
		bytes := []int64{length, 0, 0, length, 7, 13}[i%6]
		if bytes != length {
			edits.Add(Edit{From: i * length, To: (i + 1) * length, Bytes: bytes})
		}
		moved = append(moved, moved[i]+bytes)
	}
	last := edits[len(edits)-1]
	if !last.IsVague || edits[0] != (Edit{From: 10, To: 30}) {
		t.Fatalf("the edits go from %+v to %+v", edits[0], last)
	}
	for i, want := range moved {
		offset := int64(i) * length
		c, ok := edits.carry(Cursor{Offset: offset})
		if isInside := last.From < offset && offset < last.To; ok == isInside || ok && c.Offset != want {
			t.Fatalf("%d is carried to %d, %v; want %d", offset, c.Offset, ok, want)
		}
	}
}
