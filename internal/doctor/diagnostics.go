package doctor

import (
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/internal/system"
)

// Shareable is a report for a public bug tracker.
// It is built from Hostkeep's own fixed words
// and from counts alone, so no setting's value, name, path or address can be in it.
func (e *Examination) Shareable() string {
	checks, settings := map[string]int{}, map[string]int{}
	for _, finding := range e.Findings {
		checks[finding.Topic+" "+string(finding.Level)]++
	}
	countSettings(settings, "", reflect.ValueOf(e.written))
	return fmt.Sprintf("Hostkeep %s, %s, %s/%s\n", system.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH) +
		fmt.Sprintf("Confinement: %s\n", e.confinement) +
		section("Checks (hostkeep doctor has the details)", checks) +
		section("Settings that are given", settings) +
		section("Calls in the last day", e.outcomes)
}

func section(title string, counts map[string]int) string {
	text := "\n" + title + ":\n"
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		text += fmt.Sprintf("%6d  %s\n", counts[name], name)
	}
	return text
}

// countSettings counts the keys that have a value. A name that the owner chose becomes "*".
func countSettings(counts map[string]int, key string, value reflect.Value) {
	switch {
	case value.IsZero():
	case value.Kind() == reflect.Struct:
		for field, inner := range value.Fields() {
			if name := field.Tag.Get("koanf"); name != "" && name != "-" {
				countSettings(counts, strings.TrimPrefix(key+"."+name, "."), inner)
			}
		}
	case value.Kind() == reflect.Map:
		for _, inner := range value.Seq2() {
			countSettings(counts, key+".*", inner)
		}
	default:
		counts[key]++
	}
}
