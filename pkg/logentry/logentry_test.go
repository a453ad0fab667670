package logentry

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

type conformanceRow struct {
	Name, Line, ProducerWrites string
	LineBase64                 []byte
	Finding                    Code
}

func conformance(t testing.TB) (rows []conformanceRow) {
	data, err := os.ReadFile("../../testdata/conformance/lines.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(data) {
		var row conformanceRow
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatal(err)
		}
		row.Line += string(row.LineBase64)
		rows = append(rows, row)
	}
	return rows
}

func codeOf(err error) Code {
	if damage, ok := errors.AsType[*Damage](err); ok {
		return damage.Code
	}
	return ""
}

func TestConformance(t *testing.T) {
	var d Decoder
	for _, row := range conformance(t) {
		var e Entry
		got := codeOf(d.Decode([]byte(row.Line), &e))
		switch {
		case got != "":
		case !d.ValidUTF8():
			got = "invalid-utf8"
		case e.Outcome == Succeeded && !d.PayloadIsJSON():
			got = "payload-not-json"
		}
		if got != row.Finding {
			t.Errorf("%s: finding %q, want %q", row.Name, got, row.Finding)
		}
		e.Extra = nil
		if line := string(e.Append(nil)); row.ProducerWrites != "" && line != row.ProducerWrites {
			t.Errorf("%s: encoded as\n%s\nwant\n%s", row.Name, line, row.ProducerWrites)
		}
	}
}

func TestDecodeDoesNotAllocate(t *testing.T) {
	var d Decoder
	var e Entry
	for _, row := range conformance(t)[:6] {
		line := []byte(row.Line)
		if n := testing.AllocsPerRun(10, func() { _ = d.Decode(line, &e); d.PayloadIsJSON() }); n != 0 {
			t.Errorf("%s: %v allocations", row.Name, n)
		}
	}
}

func TestClassifyMatchesPortableTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for n := range 2000 {
		text := make([]byte, 64*(1+n%5))
		for i := range text {
			text[i] = []byte{'"', '\\', 0x1F, ' ', byte(random.Uint32()), byte(random.Uint32())}[random.IntN(6)]
		}
		got, want := make([]classes, (len(text)+63)/64), make([]classes, (len(text)+63)/64)
		classify(text, got)
		classifyPortable(text, want)
		if !slices.Equal(got, want) {
			t.Fatalf("%q: %x, want %x", text, got, want)
		}
	}
}

func TestDepthLimit(t *testing.T) {
	var d Decoder
	nested := func(n int) []byte {
		return []byte(`{"actionType":"A","x":` + strings.Repeat("[", n) + strings.Repeat("]", n) + "}")
	}
	if err := d.Decode(nested(MaxDepth), new(Entry)); err != nil {
		t.Error(err)
	}
	for _, line := range [][]byte{nested(MaxDepth + 1), nested(10_000_000), bytes.Repeat([]byte(`{"seq":`), 1_000_000)} {
		if err := d.Decode(line, new(Entry)); err == nil || !strings.Contains(err.Error(), "limit of 10000") {
			t.Errorf("got %v, want the limit named", err)
		}
	}
}

func TestNoPrefixHidesARecord(t *testing.T) {
	line := []byte(`{"seq":1,"actionType":"A","payload":"{\"seq\":1,\"actionType\":\"B\"}","origin":{"actionType":"C"},"error":"é\u00e9"}`)
	var d Decoder
	for n := 1; n < len(line); n++ {
		damage, _ := errors.AsType[*Damage](d.Decode(line[:n], new(Entry)))
		if damage == nil || damage.Code != MalformedLine || damage.HidesRecord {
			t.Errorf("%s: %+v", line[:n], damage)
		}
		joined := append(line[:n:n], line...)
		if spans := d.Records(joined); len(spans) == 0 || spans[len(spans)-1] != (Span{n, len(joined)}) {
			t.Errorf("%s: records at %v", joined, spans)
		}
	}
}

var escapes = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.`)

// standardValid is json.Valid, less the lone surrogates that the producer rejects.
func standardValid(doc []byte) bool {
	return json.Valid(doc) && !slices.ContainsFunc(escapes.FindAllSubmatch(doc, -1), func(m [][]byte) bool { return m[1] != nil })
}

// standardDecode reads a line with encoding/json, under the producer's rules.
func standardDecode(line []byte) (map[string]string, bool) {
	dec := json.NewDecoder(bytes.NewReader(line))
	if first, _ := dec.Token(); !standardValid(line) || first != json.Delim('{') {
		return nil, false
	}
	values := map[string]string{"seq": "0", "timestampMs": "0", "v": "1", "outcome": "Succeeded"}
	for dec.More() {
		token, _ := dec.Token()
		var raw json.RawMessage
		err := dec.Decode(&raw)
		if err != nil {
			return nil, false
		}
		key, text := token.(string), string(raw)
		switch f := FieldOf([]byte(key)); f {
		case Unknown:
			continue
		case Seq, V:
			_, err = strconv.ParseUint(text, 10, 64)
		case TimestampMs:
			var n int64
			n, err = strconv.ParseInt(text, 10, 64)
			text = fmt.Sprint(n)
		default:
			err = json.Unmarshal(raw, &text)
			if raw[0] != '"' || f == OutcomeField && text != "Succeeded" && text != "Failed" {
				return nil, false
			}
		}
		if err != nil {
			return nil, false
		}
		values[key] = text
	}
	return values, values["actionType"] != "" && (values["v"] == "0" || values["v"] == "1")
}

func FuzzDecode(f *testing.F) {
	for _, row := range conformance(f) {
		f.Add([]byte(row.Line))
	}
	var d Decoder
	f.Fuzz(func(t *testing.T, line []byte) {
		var e, again Entry
		err := d.Decode(line, &e)
		want, ok := standardDecode(line)
		if ok != (err == nil) {
			t.Fatalf("error %v, but encoding/json accepts: %v", err, ok)
		}
		if !ok {
			return
		}
		if d.ValidUTF8() != utf8.Valid(line) || d.PayloadIsJSON() != standardValid(e.Payload.Value()) {
			t.Fatalf("UTF-8 %v, payload is JSON %v", d.ValidUTF8(), d.PayloadIsJSON())
		}
		for field := range Unknown {
			got := strings.Trim(string(e.AppendField(nil, field)), `"`)
			if text := e.Text(field); text != nil {
				got = string([]rune(text.String())) // as encoding/json, which replaces invalid bytes
			}
			if got != want[field.String()] {
				t.Fatalf("%s is %q, want %q", field, got, want[field.String()])
			}
		}
		encoded := e.Append(nil)
		if err := d.Decode(encoded, &again); err != nil || !bytes.Equal(again.Append(nil), encoded) {
			t.Fatalf("%s does not read back: %v", encoded, err)
		}
	})
}

func FuzzPayload(f *testing.F) {
	for _, doc := range []string{`{"a":[1,-2.5e+3,true,null,{}],"b":"x\"\\\n"}`, ` [ ] `, `"\ud83d\ude00"`, `01`, `{"a" 1}`, `"`, strings.Repeat(`\`, 131)} {
		f.Add(doc)
	}
	var d Decoder
	f.Fuzz(func(t *testing.T, doc string) {
		var e Entry
		line := (&Entry{ActionType: Quote("A"), Payload: Quote(doc), Result: Quote(`"`)}).Append(nil)
		if err := d.Decode(line, &e); err != nil || e.Payload.String() != doc {
			t.Fatalf("%s reads back as %q: %v", line, e.Payload, err)
		}
		if got := d.PayloadIsJSON(); got != standardValid([]byte(doc)) {
			t.Fatalf("PayloadIsJSON is %v", got)
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	line := []byte(conformance(b)[0].Line)
	var d Decoder
	var e Entry
	b.SetBytes(int64(len(line)))
	for b.Loop() {
		if d.Decode(line, &e) != nil || !d.PayloadIsJSON() {
			b.Fatal("not valid")
		}
	}
}
