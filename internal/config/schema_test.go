package config_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/adapters/process"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/internal/setup"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

const schemaFile = "../../docs/config.schema.json"

var updateSchema = flag.Bool("update-schema", false, "write "+schemaFile+" from the Config type")

// meaningOf takes a key's description from the last column of its row in the manual.
func meaningOf(t *testing.T, path string) string {
	page, key := "configuration.md", strings.TrimPrefix(path, "projects.*.")
	if below, isTask := strings.CutPrefix(key, "tasks.*."); isTask {
		page, key = "tasks.md", below
	}
	manual, err := os.ReadFile(filepath.Join("../../docs", page))
	testkit.Must(t, err)
	row := regexp.MustCompile("(?m)^\\| `" + regexp.QuoteMeta(key) + "` \\|[^|]*\\| (.*) \\|$").FindSubmatch(manual)
	if row == nil {
		return ""
	}
	return regexp.MustCompile(`\[([^]]*)\]\([^)]*\)`).ReplaceAllString(string(row[1]), "$1")
}

func schemaOf(t *testing.T, typ reflect.Type, path string) testkit.Map {
	switch typ {
	case reflect.TypeFor[time.Duration]():
		return testkit.Map{"type": "string", "pattern": `^([0-9.]+(ms|s|m|h))+$`}
	case reflect.TypeFor[hostkeep.Folders]():
		return testkit.Map{"type": []string{"boolean", "array"}, "items": testkit.Map{"type": "string"}}
	case reflect.TypeFor[*string]():
		return testkit.Map{"type": []string{"string", "integer"}}
	case reflect.TypeFor[hostkeep.Commands]():
		return testkit.Map{"type": []string{"boolean", "object"}, "additionalProperties": false, "properties": testkit.Map{"hosts": schemaOf(t, reflect.TypeFor[[]string](), path)}}
	case reflect.TypeFor[project.Approval]():
		return testkit.Map{"enum": []project.Approval{project.Ask, project.AskTasks, project.Auto}}
	case reflect.TypeFor[tasks.Type]():
		return testkit.Map{"enum": []tasks.Type{tasks.String, tasks.Integer, tasks.Enum, tasks.Path, tasks.List}}
	}
	switch typ.Kind() {
	case reflect.Pointer:
		return schemaOf(t, typ.Elem(), path)
	case reflect.Slice:
		return testkit.Map{"type": "array", "items": schemaOf(t, typ.Elem(), path)}
	case reflect.Map:
		return testkit.Map{"type": "object", "additionalProperties": schemaOf(t, typ.Elem(), path+".*")}
	case reflect.Bool:
		return testkit.Map{"type": "boolean"}
	case reflect.Int, reflect.Int64:
		return testkit.Map{"type": "integer"}
	case reflect.String:
		return testkit.Map{"type": "string"}
	}
	properties := testkit.Map{}
	for field := range typ.Fields() {
		name := field.Tag.Get("koanf")
		if key, forList := strings.CutSuffix(name, "[]"); forList {
			single := properties[key].(testkit.Map)
			types, many := single["type"].([]string)
			if !many {
				types = []string{single["type"].(string)}
			}
			single["type"], single["items"] = append(types, "array"), testkit.Map{"type": "string"}
		} else if name != "" && name != "-" {
			key := strings.TrimPrefix(path+"."+name, ".")
			property := schemaOf(t, field.Type, key)
			if properties[name] = property; meaningOf(t, key) != "" {
				property["description"] = meaningOf(t, key)
			}
		}
	}
	return testkit.Map{"type": "object", "properties": properties, "additionalProperties": false}
}

func TestTheSchemaIsInStepWithTheCodeAndTheManual(t *testing.T) {
	schema := schemaOf(t, reflect.TypeFor[hostkeep.Config](), "")
	schema["$schema"], schema["title"] = "https://json-schema.org/draft/2020-12/schema", "Hostkeep configuration"
	want, err := json.MarshalIndent(schema, "", "  ")
	testkit.Must(t, err)
	if want = append(want, '\n'); *updateSchema {
		testkit.Must(t, os.WriteFile(schemaFile, want, 0o644))
	}
	if got, _ := os.ReadFile(schemaFile); string(got) != string(want) {
		t.Fatalf("%s is out of date; run: go test ./internal/config -run Schema -update-schema", schemaFile)
	}

	var parsed jsonschema.Schema
	testkit.Must(t, json.Unmarshal(want, &parsed))
	validator, err := parsed.Resolve(nil)
	testkit.Must(t, err)
	w := testkit.New(t)
	w.Put("package.json", `{"scripts": {"test": "vitest", "dev": "vite"}}`)
	t.Setenv("PATH", w.Home)
	proposal, err := setup.Propose(t.Context(), w.Root, setup.Options{Write: true, Processes: process.New(process.Options{Folder: t.TempDir()})})
	testkit.Must(t, err)
	for more, valid := range map[string]bool{"": true, "    protcet: [x]\n": false, "approval_wait: 30\n": false} {
		var config testkit.Map
		testkit.Must(t, yaml.Unmarshal([]byte("projects:\n"+proposal.YAML()+more), &config))
		if err := validator.Validate(config); (err == nil) != valid {
			t.Errorf("with %q: %v", more, err)
		}
	}
}
