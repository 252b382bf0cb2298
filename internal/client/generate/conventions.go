package main

import "github.com/getkin/kin-openapi/openapi3"

// applyConventions tells the generator what would otherwise need an extension on most lines of the description.
func applyConventions(description *openapi3.T) {
	for _, schema := range description.Components.Schemas {
		// Enums are plain strings, because a newer server may answer with more values.
		schema.Value.Enum = nil
		for _, property := range schema.Value.Properties {
			property.Value.Enum = nil
			// Members keep the order of the description, and so does the JSON.
			extend(&property.Extensions, "x-order", float64(property.Origin.Key.Line))
			if property.Ref != "" && property.Value.Type.Is(openapi3.TypeObject) {
				keepPointer(&property.Value.Extensions)
			}
		}
	}
	for _, path := range description.Paths.Map() {
		markParameters(path.Parameters)
		for _, operation := range path.Operations() {
			markParameters(operation.Parameters)
			if name, renamed := operation.Extensions["x-go-name"].(string); renamed {
				operation.OperationID = name
			}
		}
	}
}

// markParameters makes pointers of the parameters that may not be sent with their zero value.
func markParameters(parameters openapi3.Parameters) {
	for _, parameter := range parameters {
		minimum := parameter.Value.Schema.Value.Min
		if parameter.Value.In == openapi3.ParameterInHeader || (minimum != nil && *minimum > 0) {
			keepPointer(&parameter.Value.Extensions)
		}
	}
}

// keepPointer makes a value a pointer wherever it is optional.
func keepPointer(extensions *map[string]any) {
	extend(extensions, "x-go-type-skip-optional-pointer", false)
}

func extend(extensions *map[string]any, name string, value any) {
	if *extensions == nil {
		*extensions = map[string]any{}
	}
	(*extensions)[name] = value
}
