package logentry_test

import (
	"fmt"

	"jrnl/pkg/logentry"
)

func ExampleDecoder_Decode() {
	var d logentry.Decoder
	var e logentry.Entry
	err := d.Decode([]byte(`{"seq":7,"actionType":"Deposit","payload":"{\"amountCents\":500}"}`), &e)
	fmt.Println(e.Seq, e.ActionType, e.Payload, err)

	fmt.Println(d.Decode([]byte(`{"actionType":"Deposit","outcome":"ok"}`), &e))
	// Output:
	// 7 Deposit {"amountCents":500} <nil>
	// outcome must be "Succeeded" or "Failed"
}
