package setup

import (
	"cmp"
	"encoding/xml"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/system"
)

func (s *survey) java() {
	s.admit("java")
	s.passOn("JAVA_HOME")
	if s.write {
		s.note("Maven and Gradle run offline; after a dependency is added to the build file, run the build once yourself")
	}
}

// wrapped returns the program that a project's wrapper has downloaded into the tool's home, or else its plain name. The
// wrapper itself is not run, since it would write there. The project can choose only among the downloaded versions.
func (s *survey) wrapped(name, home string, properties project.Path) string {
	content, _ := s.read(properties)
	version := regexp.MustCompile(`(?m)^distributionUrl=.*/([a-z][\w.-]+?)(-bin|-all)?\.zip`).FindStringSubmatch(content)
	if version == nil || runtime.GOOS == "windows" {
		return name
	}
	for _, layout := range []string{version[1] + "-*/*/" + version[1], version[1] + "/*"} {
		if found, _ := filepath.Glob(filepath.Join(home, "wrapper", "dists", layout, "bin", name)); len(found) > 0 {
			s.addReads(filepath.Dir(filepath.Dir(found[0])))
			return s.short(found[0])
		}
	}
	return name
}

func (s *survey) maven() {
	content, found := s.read("pom.xml")
	if found == "" {
		return
	}
	s.java()
	s.addScratch("target")
	if strings.Contains(content, "<modules>") {
		s.addScratch("*/target")
	}
	// Only the repository is admitted, since settings.xml beside it holds passwords.
	home := filepath.Join(s.home, ".m2")
	var settings struct {
		Repository string `xml:"localRepository"`
	}
	written, _ := os.ReadFile(filepath.Join(home, "settings.xml"))
	_ = xml.Unmarshal(written, &settings) // most people have none
	named := strings.Replace(strings.TrimSpace(settings.Repository), "${user.home}", s.home, 1)
	repository := cmp.Or(named, filepath.Join(home, "repository"))
	s.addRead(repository)
	// With tracking on and without the owner's settings, Maven would ignore what came from a mirror that they name.
	const noTracking = "-Daether.enhancedLocalRepository.trackingFilename=none"
	mvn := s.wrapped("mvn", home, ".mvn/wrapper/maven-wrapper.properties")
	run := func(goal string) []string {
		return []string{mvn, "--offline", "--batch-mode", "-Dmaven.repo.local=" + repository, noTracking, goal}
	}
	s.addCheck(task{name: "mvn-test", Description: "mvn test", Run: run("test")}.taking(s.arguments()), s.withoutDraft("target")...)
	if strings.Contains(content, "spotless-maven-plugin") {
		s.addChange(task{name: "mvn-format", Description: "Format with Spotless", Run: run("spotless:apply")})
	}
}

func (s *survey) gradle() {
	content, found := s.read("build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle")
	if found == "" {
		return
	}
	s.java()
	s.addScratch("build", ".gradle")
	// A folder such as tools/build may hold sources, which must stay undoable.
	if ignored, _ := s.text(".gitignore"); regexp.MustCompile(`(?m)^(/?\*\*?/)?build/?\s*$`).MatchString(ignored) {
		s.addScratch("*/build")
	}
	// Only the cache is admitted, since gradle.properties beside it holds passwords.
	home := cmp.Or(os.Getenv("GRADLE_USER_HOME"), filepath.Join(s.home, ".gradle"))
	if modules := filepath.Join(home, "caches", "modules-2"); system.Exists(modules) {
		s.env["GRADLE_RO_DEP_CACHE"] = s.short(filepath.Dir(modules))
		s.addReads(modules)
	}
	gradle := s.wrapped("gradle", home, "gradle/wrapper/gradle-wrapper.properties")
	run := func(goal string) []string { return []string{gradle, "--offline", "--no-daemon", goal} }
	s.addCheck(task{name: "gradle-test", Description: "gradle test", Run: run("test")}.taking(s.arguments()))
	s.addCheck(task{name: "gradle-check", Description: "gradle check", Run: run("check")})
	if strings.Contains(content, "spotless") {
		s.addChange(task{name: "gradle-format", Description: "Format with Spotless", Run: run("spotlessApply")})
	}
}
