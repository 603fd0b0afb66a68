package core

import (
	"context"
	"encoding/json"

	"github.com/hostkeep/hostkeep/core/internal/arguments"
)

// Listing is what a client sees of a tool.
type Listing struct {
	Name, Description string
	// Schema is a flat JSON Schema of the arguments.
	Schema json.RawMessage
	Hints  Hints
}

// Tools lists what the client can call now.
func (k *Keeper) Tools(client Client) []Listing {
	now, _ := k.currentConfiguration(context.Background(), client) // the tools stay listed, so that a call can name the fault
	projects := now.projectsOf(client)
	var listings []Listing
	for _, tool := range now.Tools {
		if tool.check(client, projects) != nil {
			continue
		}
		var extra []arguments.Field
		if !tool.NoProject {
			extra = append(extra, arguments.StringField(projectArgument, len(projects) > 1 && !tool.ProjectOptional))
		}
		listings = append(listings, Listing{tool.Name, tool.Description, tool.shape.Schema(extra...), tool.Hints})
	}
	return listings
}
