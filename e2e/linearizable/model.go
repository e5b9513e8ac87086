package main

import (
	"fmt"

	"github.com/anishathalye/porcupine"
)

// An operation is one call on one key. No value is written twice, and "" stands for a key that does not exist.
type operation struct {
	Client int    `json:"client"`
	Key    string `json:"key"`
	Kind   string `json:"kind"`   // get, put or swap
	Expect string `json:"expect"` // what a swap compares with
	Value  string `json:"value"`  // what a put or a swap writes
	Call   int64  `json:"call"`
	// Reply is nil if the call failed or timed out. It may then take effect at any later time, or never.
	Reply *reply `json:"reply"`
}

type reply struct {
	At      int64  `json:"at"`
	Swapped bool   `json:"swapped"`
	Found   string `json:"found"` // what a get read, or what a swap found in the key
}

// register is the model of one key. Every operation that it is given has a reply.
var register = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		op := input.(operation)
		switch {
		case op.Kind == "put":
			return true, op.Value
		case op.Kind == "get":
			return state == op.Reply.Found, state
		case op.Reply.Swapped:
			return state == op.Expect, op.Value
		default:
			return state != op.Expect && state == op.Reply.Found, state
		}
	},
	DescribeOperation: func(input, _ any) string {
		op := input.(operation)
		switch op.Kind {
		case "put":
			return fmt.Sprintf("put %q", op.Value)
		case "get":
			return fmt.Sprintf("get: %q", op.Reply.Found)
		default:
			return fmt.Sprintf("swap %q for %q: found %q", op.Expect, op.Value, op.Reply.Found)
		}
	},
}

// settle decides the calls on one key that got no reply. Left open for ever, each would double the search.
//
// Values are unique, and every reply that depends on the key's value names it. So a write whose value was seen did
// take effect, before the first reply that showed it. Any other call can be placed after the end of the history,
// where it changes nothing. Neither step changes the verdict, provided that a swap expects only a value which a
// reply has shown, or whose write was acknowledged.
func settle(history []operation) []porcupine.Operation {
	firstSeen := map[string]int64{}
	for _, op := range history {
		if op.Reply == nil || op.Kind == "put" {
			continue
		}
		if at, seen := firstSeen[op.Reply.Found]; !seen || op.Reply.At < at {
			firstSeen[op.Reply.Found] = op.Reply.At
		}
	}
	var settled []porcupine.Operation
	for _, op := range history {
		if op.Reply == nil {
			at, seen := firstSeen[op.Value]
			if op.Kind == "get" || !seen {
				continue
			}
			op.Reply = &reply{At: max(at, op.Call), Swapped: true, Found: op.Expect}
		}
		settled = append(settled, porcupine.Operation{ClientId: op.Client, Input: op, Call: op.Call, Return: op.Reply.At})
	}
	return settled
}
