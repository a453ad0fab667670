package serve

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"

	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// chunkSize is how much of a body is decoded at a time, and how much makes a batch of a large one.
const chunkSize = 256 << 10

// maxRepeatedKey is the longest header that is copied into each line's key. A longer one is
// hashed, since it could swell a body a thousandfold.
const maxRepeatedKey = 128

// A body is the decompressed content of a POST, with what was learnt while it arrived.
type body struct {
	spool
	key string // from the header

	count   int64 // of the lines that hold a brace, which in a sound body are its entries
	longest int64 // line, with its newline

	lineSize     int64 // of the line that is arriving
	lineHasBrace bool
}

// receive reads all of a request's body. It holds nothing that another request could wait for.
func (b *body) receive(r *http.Request, limit int64) error {
	tooLarge := &problem{status: http.StatusRequestEntityTooLarge, Message: fmt.Sprintf("the limit is %d bytes", limit)}
	sent := &upload{client: clientOf(r), body: r.Body}
	var content io.Reader = sent
	switch strings.ToLower(strings.Join(r.Header.Values("Content-Encoding"), ",")) {
	case "", "identity":
		if r.ContentLength > limit {
			return tooLarge
		}
	case "gzip", "x-gzip":
		unzipped, err := gzip.NewReader(sent)
		if err != nil {
			return sent.blame(err)
		}
		content = unzipped
	default:
		return errEncoding
	}
	buffer := pages.Get().(*page)
	defer pages.Put(buffer)
	for {
		n, readErr := content.Read(buffer[:])
		if b.size+int64(n) > limit {
			return tooLarge
		}
		b.measure(buffer[:n])
		if _, err := b.Write(buffer[:n]); err != nil {
			return err
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return sent.blame(readErr)
		}
	}
}

var errEncoding = &problem{status: http.StatusUnsupportedMediaType, Message: "the only Content-Encoding is gzip"}

// An upload reads a request's body, for as long as the client does not fall silent.
type upload struct {
	client   *client
	body     io.Reader
	isBroken bool
}

func (u *upload) Read(p []byte) (int, error) {
	u.client.expect(inBody)
	n, err := u.body.Read(p)
	u.client.expect(nothing)
	u.isBroken = u.isBroken || err != nil && !errors.Is(err, io.EOF)
	return n, err
}

// blame tells a broken connection, which is worth another try, from bad gzip, which is not.
func (u *upload) blame(err error) error {
	if u.isBroken {
		return &problem{status: http.StatusRequestTimeout, Message: "the body broke off"}
	}
	return &problem{status: http.StatusBadRequest, Message: "the body is not whole gzip data: " + err.Error()}
}

func (b *body) measure(data []byte) {
	for part := range bytes.Lines(data) {
		b.lineSize += int64(len(part))
		b.longest = max(b.longest, b.lineSize)
		if !b.lineHasBrace && bytes.IndexByte(part, '{') >= 0 {
			b.lineHasBrace = true
			b.count++
		}
		if part[len(part)-1] == '\n' {
			b.lineSize, b.lineHasBrace = 0, false
		}
	}
}

// headerKey returns the value of an Idempotency-Key header, which may be a quoted string (RFC 8941).
func headerKey(value string) string {
	if len(value) < 2 || value[0] != '"' || value[len(value)-1] != '"' {
		return value
	}
	return quotedEscapes.Replace(value[1 : len(value)-1])
}

var quotedEscapes = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

// keyMaker returns a function that gives the key for the nth entry, should it have none. A key
// lasts until the next call.
func (b *body) keyMaker() func(n int64) logentry.Text {
	key := b.key
	if key == "" || b.count == 1 {
		return func(int64) logentry.Text { return logentry.Quote(key) }
	}
	if len(key) > maxRepeatedKey {
		key = journal.Sum([]byte(key))
	}
	made := logentry.Quote(key + "#entry-")
	prefix := len(made)
	return func(n int64) logentry.Text {
		made = strconv.AppendInt(made[:prefix], n, 10)
		return made
	}
}

// blocks yields the body in runs of whole lines.
func (b *body) blocks() iter.Seq2[*segment.Block, error] {
	return func(yield func(*segment.Block, error) bool) {
		buffer, content := make([]byte, min(b.size, b.longest+chunkSize)), b.reader()
		var lines int64
		for held, unread := 0, b.size; unread > 0; {
			n, err := io.ReadFull(content, buffer[held:min(int64(len(buffer)), int64(held)+unread)])
			if err != nil {
				yield(nil, fmt.Errorf("reading back a body: %w", err))
				return
			}
			data := buffer[:held+n]
			whole := len(data)
			if unread -= int64(n); unread > 0 {
				whole = bytes.LastIndexByte(data, '\n') + 1
			}
			block := &segment.Block{Data: data[:whole], Offset: 1, LinesBefore: lines}
			if !yield(block, nil) {
				return
			}
			lines += block.Lines()
			held = copy(buffer, data[whole:])
		}
	}
}

// each calls use for every entry, with its key. A line that is no entry, or whose damage use
// returns, is a *problem.
func (b *body) each(use func(*logentry.Entry) error) error {
	keyOf := b.keyMaker()
	var n int64
	for block, err := range b.blocks() {
		if err != nil {
			return err
		}
		for l := &block.Line; block.Next(); {
			damage := l.Damage
			if damage != nil && damage.Code == logentry.BlankLine {
				continue
			}
			if n++; damage == nil {
				if len(l.IdempotencyKey) == 0 {
					l.IdempotencyKey = keyOf(n)
				}
				if err = use(&l.Entry); err == nil {
					continue
				}
				if damage, _ = errors.AsType[*logentry.Damage](err); damage == nil {
					return err
				}
			}
			errs := map[string][]string{fmt.Sprintf("line %d", block.LinesBefore+l.Index+1): {damage.Error()}}
			return &problem{http.StatusUnprocessableEntity, "the body is not journal entries, one to a line", errs}
		}
	}
	if n == 0 {
		return &problem{status: http.StatusUnprocessableEntity, Message: "the body has no entry"}
	}
	return nil
}
