package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/planar"
)

// The check shares no code with the engine: it reads the file with encoding/json, and tests points with orb.
// Orb counts a boundary as inside, but a random point is not on one.

type zone struct {
	polygons orb.MultiPolygon
	box      orb.Bound
}

func readZones(path string) (zones []zone, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var collection struct {
		Features []struct {
			Geometry struct {
				Type        string
				Coordinates json.RawMessage
			}
		}
	}
	if err := json.Unmarshal(text, &collection); err != nil {
		return nil, err
	}
	for i, feature := range collection.Features {
		polygons := make(orb.MultiPolygon, 1)
		into, isPolygonal := map[string]any{"Polygon": &polygons[0], "MultiPolygon": &polygons}[feature.Geometry.Type]
		if !isPolygonal {
			return nil, fmt.Errorf("feature %d of %s is not a polygon", i+1, path)
		}
		if err := json.Unmarshal(feature.Geometry.Coordinates, into); err != nil {
			return nil, err
		}
		zones = append(zones, zone{polygons, polygons.Bound()})
	}
	if len(zones) == 0 {
		return nil, fmt.Errorf("%s has no features", path)
	}
	return zones, nil
}

// bruteForce tries every point with every zone. It returns the join's rows in order, and how many points are in a zone.
func bruteForce(zones []zone, trips []trip) (matches []match, inside int) {
	var found [2][]int64
	for id, t := range trips {
		for end, point := range t {
			found[end] = found[end][:0]
			for i := range zones {
				if zones[i].box.Contains(point) && planar.MultiPolygonContains(zones[i].polygons, point) {
					found[end] = append(found[end], int64(i+1))
				}
			}
			if len(found[end]) > 0 {
				inside++
			} else {
				found[end] = append(found[end], 0)
			}
		}
		for _, pickup := range found[0] {
			for _, dropoff := range found[1] {
				matches = append(matches, match{int64(id), pickup, dropoff})
			}
		}
	}
	return matches, inside
}

func compare(got, want []match) error {
	slices.SortFunc(got, func(a, b match) int {
		return cmp.Or(cmp.Compare(a.trip, b.trip), cmp.Compare(a.pickup, b.pickup), cmp.Compare(a.dropoff, b.dropoff))
	})
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("got %+v, want %+v", got[i], want[i])
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("got %d rows, want %d", len(got), len(want))
	}
	return nil
}
