package setup

import (
	"regexp"
	"runtime"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hostkeep/hostkeep/ports"
)

func (s *survey) cmake() {
	if _, found := s.read("CMakeLists.txt"); found == "" {
		return
	}
	generator := "Unix Makefiles"
	if s.installed("ninja") {
		generator = "Ninja"
	} else if runtime.GOOS == "windows" {
		generator = "NMake Makefiles"
	}
	s.admit("cmake", "ninja", "make", "cc", "c++")
	// The owner's own build folder may be made for another generator.
	const folder = "build/hostkeep"
	s.addScratch(folder)
	test := newTask("cmake-test", "Configure, build and run ctest", "ctest --build-and-test . "+folder+" --build-noclean")
	test.Run = append(test.Run, "--build-generator", generator, "--test-command", "ctest", "--output-on-failure")
	s.addCheck(test.taking(s.arguments()), folder)
}

func (s *survey) make() {
	content, _ := s.read("GNUmakefile", "makefile", "Makefile")
	s.addTargets("make", content, func(target string) bool {
		rule := regexp.MustCompile(`(?m)^([\w.-]+ +)*` + target + `( +[\w.-]+)* *::?([^:=]|$)`)
		return !strings.Contains(target, ":") && rule.MatchString(content)
	})
}

func (s *survey) taskfile() {
	content, file := s.read("Taskfile.yml", "Taskfile.yaml", "taskfile.yml", "taskfile.yaml")
	var parsed settings
	if err := yaml.Unmarshal([]byte(content), &parsed); err != nil {
		s.noteUnreadable(file, err)
	}
	tasks, _ := parsed["tasks"].(settings)
	if len(tasks) > 0 {
		s.addScratch(".task")
	}
	s.addTargets("task", content, func(target string) bool { return tasks[target] != nil }, s.withoutDraft(".task")...)
}

// addTargets proposes the checks and the formatter among the targets of a build file.
func (s *survey) addTargets(runner, content string, has func(target string) bool, writes ...string) {
	before := len(s.tasks)
	for _, target := range checks {
		if !has(target) {
			continue
		}
		check := newTask(runner+"-"+target, runner+" "+target, runner+" "+target)
		if s.level == ports.ConfinementPartial && s.write {
			// Such targets build beside their sources.
			s.addChange(check)
		} else {
			s.addCheck(check, writes...)
		}
	}
	if at := slices.IndexFunc(formatters, has); at >= 0 {
		s.addChange(newTask(runner+"-format", runner+" "+formatters[at], runner+" "+formatters[at]))
	}
	if len(s.tasks) > before {
		s.admitNamed(content + " cc")
	}
}

func (s *survey) clangFormat() {
	if s.has(".clang-format") && !slices.ContainsFunc(s.tasks, func(t task) bool { return t.name == "make-format" }) {
		s.addChange(newTask("clang-format", "Format these files", "clang-format -i").taking(&parameter{name: "files", Type: "list"}))
	}
}
