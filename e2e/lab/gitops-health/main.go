//go:build lab

package main

import (
	"fmt"
	"io"
	"log"
	"os"

	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/yaml"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: gitops-health ARGOCD_PATCH <OBJECT")
	}
	var object unstructured.Unstructured
	check(object.UnmarshalJSON(must(io.ReadAll(os.Stdin))))
	var patch struct{ Data map[string]string }
	check(yaml.Unmarshal(must(os.ReadFile(os.Args[1])), &patch))
	key := fmt.Sprintf("resource.customizations.health.%s_%s", object.GroupVersionKind().Group, object.GetKind())
	script, found := patch.Data[key]
	if !found {
		log.Fatalf("%s has no %s", os.Args[1], key)
	}
	fmt.Println(must(status.Compute(&object)).Status, health(script, object.Object))
}

// Argo CD gives a script no string library unless it is told to.
func health(script string, object map[string]any) string {
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	state.SetGlobal("obj", toLua(state, object))
	check(state.DoString(script))
	return state.GetField(state.Get(-1), "status").String()
}

func toLua(state *lua.LState, value any) lua.LValue {
	switch value := value.(type) {
	case bool:
		return lua.LBool(value)
	case int64:
		return lua.LNumber(value)
	case float64:
		return lua.LNumber(value)
	case string:
		return lua.LString(value)
	case []any:
		table := state.NewTable()
		for _, item := range value {
			table.Append(toLua(state, item))
		}
		return table
	case map[string]any:
		table := state.NewTable()
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
		return table
	}
	return lua.LNil
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
