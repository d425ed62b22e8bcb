package geometry

import (
	"math"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// meanRadius is that of WGS 84, in meters, which PostGIS uses. Orb's distances use the radius at the equator.
const meanRadius = 6371008.771415059

// DistanceSphere returns the meters between two points of longitude and latitude. It reports false if either value is empty.
func DistanceSphere(a, b Value) (meters float64, isKnown bool, err error) {
	p, isFirst := a.Point()
	q, isSecond := b.Point()
	switch {
	case a.IsEmpty() || b.IsEmpty():
		return 0, false, nil
	case !isFirst || !isSecond:
		return 0, false, sqlerr.Unsupported("the distance between a %s and a %s", a.Kind(), b.Kind()).WithHint("ST_DistanceSphere takes two points.")
	case math.Abs(p.Lat()) > 90 || math.Abs(q.Lat()) > 90:
		return 0, false, sqlerr.New(sqlerr.InvalidParameterValue, "latitude must be between -90 and 90").WithHint("A point is its longitude, and then its latitude.")
	}
	// Unlike the haversine, this keeps its digits between points that are nearly opposite.
	const radians, places = math.Pi / 180, 1e8
	sinP, cosP := math.Sincos(p.Lat() * radians)
	sinQ, cosQ := math.Sincos(q.Lat() * radians)
	sinApart, cosApart := math.Sincos((math.Mod(q.Lon(), 360) - math.Mod(p.Lon(), 360)) * radians)
	angle := math.Atan2(math.Hypot(cosQ*sinApart, cosP*sinQ-sinP*cosQ*cosApart), sinP*sinQ+cosP*cosQ*cosApart)
	return math.Round(angle*meanRadius*places) / places, true, nil
}
