package main

import (
	"errors"
	"path/filepath"
	"testing"
)

func put(call int64, value string) operation {
	return operation{Kind: "put", Value: value, Call: call, Reply: &reply{At: call + 5}}
}

func get(call int64, found string) operation {
	return operation{Kind: "get", Call: call, Reply: &reply{At: call + 5, Found: found}}
}

func swap(call int64, expect, value, found string) operation {
	answer := reply{At: call + 5, Swapped: found == expect, Found: found}
	return operation{Kind: "swap", Expect: expect, Value: value, Call: call, Reply: &answer}
}

func unanswered(op operation) operation {
	op.Reply = nil
	return op
}

func onOtherKey(op operation) operation {
	op.Key = "other"
	return op
}

func TestOnlyLinearizableHistoriesPass(t *testing.T) {
	type history = []operation
	for _, scenario := range []struct {
		story   string
		passes  bool
		history history
	}{
		{"calls in turn", true, history{get(0, ""), put(10, "a"), swap(20, "a", "b", "a"), swap(30, "a", "c", "b")}},
		{"reads beside a write see either value", true, history{put(0, "a"), put(10, "b"), get(11, "a"), get(12, "b")}},
		{"keys are independent", true, history{put(0, "a"), onOtherKey(get(10, ""))}},
		{"a stale read", false, history{put(0, "a"), put(10, "b"), get(20, "a"), get(30, "b")}},
		{"a lost write", false, history{put(0, "a"), get(10, "a"), get(20, "")}},
		{"a lost swap", false, history{put(0, "a"), swap(10, "a", "b", "a"), get(20, "a")}},
		{"two swaps of one value", false, history{put(0, "a"), swap(10, "a", "b", "a"), swap(11, "a", "c", "a")}},
		{"a value that nobody wrote", false, history{get(0, "a")}},

		{"an unanswered get says nothing", true, history{put(0, "a"), unanswered(get(10, ""))}},
		{"an unanswered put never lands", true, history{put(0, "a"), unanswered(put(10, "b")), get(20, "a")}},
		{"or lands late", true, history{unanswered(put(0, "a")), put(10, "b"), get(20, "b"), get(30, "a")}},
		{"and only a swap sees it", true, history{unanswered(put(0, "a")), swap(10, "", "b", "a")}},
		{"but not twice", false, history{unanswered(put(0, "a")), get(10, "a"), put(20, "b"), get(30, "a")}},
		{"nor before its call", false, history{get(0, "a"), unanswered(put(10, "a"))}},
		{"an unanswered swap lands", true, history{put(0, "a"), unanswered(swap(10, "a", "b", "")), get(20, "b")}},
		{"but only on its value", false, history{put(0, "c"), unanswered(swap(10, "a", "b", "")), get(20, "b")}},
	} {
		err := check(scenario.history, filepath.Join(t.TempDir(), "history.html"))
		if scenario.passes && err != nil || !scenario.passes && !errors.Is(err, errNotLinearizable) {
			t.Errorf("%s: got %v", scenario.story, err)
		}
	}
}

func TestAHistoryThatProvesNothingIsRefused(t *testing.T) {
	for _, history := range [][]operation{nil, {{Kind: "delete"}}} {
		if check(history, "") == nil {
			t.Errorf("%v passed", history)
		}
	}
}
