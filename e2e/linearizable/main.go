// Linearizable checks a history of calls on registers with porcupine.
//
//	linearizable HISTORY
//
// HISTORY is a JSON array of operations. If a key's calls are not linearizable, it draws them in HISTORY.html and
// exits with 1.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"
)

const patiencePerKey = time.Minute

var errNotLinearizable = errors.New("not linearizable")

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: linearizable HISTORY")
		os.Exit(2)
	}
	if err := checkFile(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func checkFile(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var history []operation
	if err := json.Unmarshal(text, &history); err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	return check(history, path+".html")
}

// check takes the keys one at a time: a history is linearizable if each key's is.
func check(history []operation, drawing string) error {
	if len(history) == 0 {
		return errors.New("the history is empty")
	}
	byKey := map[string][]operation{}
	for _, op := range history {
		if !slices.Contains([]string{"get", "put", "swap"}, op.Kind) {
			return fmt.Errorf("no such kind of operation: %q", op.Kind)
		}
		byKey[op.Key] = append(byKey[op.Key], op)
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		switch result, info := porcupine.CheckOperationsVerbose(register, settle(byKey[key]), patiencePerKey); result {
		case porcupine.Unknown:
			return fmt.Errorf("no verdict on %s in %s", key, patiencePerKey)
		case porcupine.Illegal:
			verdict := fmt.Errorf("the calls on %s are %w: see %s", key, errNotLinearizable, drawing)
			return errors.Join(verdict, porcupine.VisualizePath(register, info, drawing))
		}
	}
	return nil
}
