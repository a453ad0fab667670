// Package logentry reads and writes one line of an action journal, and names
// what is wrong with a line that holds no entry.
package logentry

// Version is the newest line format that this package reads, and the one it writes.
const Version = 1

// MaxDepth is the deepest nesting of JSON that is read.
const MaxDepth = 10_000

// An Entry is one recorded action. After Decode its Text fields are views into
// the line, and a field whose key is absent is nil.
type Entry struct {
	Seq            uint64
	ModelType      Text
	EntityKey      Text
	ActionType     Text
	Payload        Text
	Schema         Text
	Result         Text
	Outcome        Outcome
	Error          Text
	Principal      Text
	TimestampMs    int64
	IdempotencyKey Text
	V              uint32
	CausalParentID Text

	// Extra holds the members whose keys the format does not define, in line order.
	Extra []Member

	storedV []byte
}

// A Member is a key and its JSON value, both as stored.
type Member struct {
	Key   Text
	Value []byte
}

// An Outcome says whether the application accepted an action.
type Outcome uint8

// The outcomes. A Failed action changed no state.
const (
	Succeeded Outcome = iota
	Failed
)

func (o Outcome) String() string {
	if o == Failed {
		return "Failed"
	}
	return "Succeeded"
}

// A Field is one of the keys that the format defines.
type Field uint8

// The fields, in the order that the producer writes them.
const (
	Seq Field = iota
	ModelType
	EntityKey
	ActionType
	Payload
	Schema
	Result
	OutcomeField
	Error
	Principal
	TimestampMs
	IdempotencyKey
	V
	CausalParentID

	// Unknown stands for any other key.
	Unknown
)

var fieldKeys = [Unknown]string{
	"seq", "modelType", "entityKey", "actionType", "payload", "schema", "result",
	"outcome", "error", "principal", "timestampMs", "idempotencyKey", "v", "causalParentId",
}

// String returns the field's key.
func (f Field) String() string {
	if f >= Unknown {
		return "unknown"
	}
	return fieldKeys[f]
}

// FieldOf returns the field that a key names, or Unknown.
func FieldOf(key []byte) Field {
	for f, name := range &fieldKeys {
		if string(key) == name {
			return Field(f)
		}
	}
	return Unknown
}

// Text returns where e keeps a text field, or nil if f is not text.
func (e *Entry) Text(f Field) *Text {
	switch f {
	case ModelType:
		return &e.ModelType
	case EntityKey:
		return &e.EntityKey
	case ActionType:
		return &e.ActionType
	case Payload:
		return &e.Payload
	case Schema:
		return &e.Schema
	case Result:
		return &e.Result
	case Error:
		return &e.Error
	case Principal:
		return &e.Principal
	case IdempotencyKey:
		return &e.IdempotencyKey
	case CausalParentID:
		return &e.CausalParentID
	}
	return nil
}
