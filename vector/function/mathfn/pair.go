package mathfn

import (
	"math"
	"math/big"
	"sync"
)

// pair is the sum of two floats, the second of which carries on where the first one's bits end.
type pair struct{ hi, lo float64 }

var (
	ln2    = pair{math.Ln2, math.Ln2 - 0x1.62e42fefa39efp-1}
	halfPi = pair{math.Pi / 2, math.Pi/2 - 0x1.921fb54442d18p0}
)

// halfPiRest is what halfPi leaves out.
const halfPiRest = math.Pi/2 - 0x1.921fb54442d18p0 - 0x1.1a62633145c07p-54

func exactSum(a, b float64) pair {
	sum := a + b
	fromB := sum - a
	return pair{sum, (a - (sum - fromB)) + (b - fromB)}
}

func exactProduct(a, b float64) pair {
	product := float64(a * b) // The conversion keeps the compiler from fusing this with a later sum.
	return pair{product, math.FMA(a, b, -product)}
}

// normalized returns hi + lo, where lo is the smaller.
func normalized(hi, lo float64) pair {
	sum := hi + lo
	return pair{sum, lo - (sum - hi)}
}

func (p pair) neg() pair { return pair{-p.hi, -p.lo} }

func (p pair) add(q pair) pair {
	sum := exactSum(p.hi, q.hi)
	return exactSum(sum.hi, sum.lo+(p.lo+q.lo))
}

func (p pair) mul(q pair) pair {
	product := exactProduct(p.hi, q.hi)
	return normalized(product.hi, product.lo+(p.hi*q.lo+p.lo*q.hi))
}

func (p pair) times(x float64) pair { return p.mul(pair{hi: x}) }

func (p pair) div(q pair) pair {
	quotient := p.hi / q.hi
	return normalized(quotient, p.add(q.times(-quotient)).hi/q.hi)
}

func (p pair) sqrt() pair {
	root := math.Sqrt(p.hi)
	if root == 0 {
		return pair{}
	}
	return normalized(root, p.add(exactProduct(root, -root)).hi/(2*root))
}

// steps is how many entries the tables have for each unit of their argument.
// Between two entries a short series is enough.
const steps = 128

type tables struct {
	powersOfTwo    [steps]pair         // 2^(i/steps)
	logarithms     [3*steps/2 + 1]pair // ln(i/steps), from i = steps/2
	sines, cosines [steps]pair         // Of i/steps.
}

var table = sync.OnceValue(func() *tables {
	t := new(tables)
	for i := range steps {
		for _, term := range taylorTerms(ln2.times(float64(i) / steps)) {
			t.powersOfTwo[i] = t.powersOfTwo[i].add(term)
		}
		for n, term := range taylorTerms(pair{hi: float64(i) / steps}) {
			if n%4 >= 2 {
				term = term.neg()
			}
			if n%2 == 0 {
				t.cosines[i] = t.cosines[i].add(term)
			} else {
				t.sines[i] = t.sines[i].add(term)
			}
		}
	}
	for i := steps / 2; i < len(t.logarithms); i++ {
		logarithm := bigLog(newReal().SetFloat64(float64(i) / steps))
		hi, _ := logarithm.Float64()
		lo, _ := logarithm.Sub(logarithm, big.NewFloat(hi)).Float64()
		t.logarithms[i] = pair{hi, lo}
	}
	return t
})

// taylorTerms returns x^n / n! for as many n as matter when x is below 1.
func taylorTerms(x pair) (terms [30]pair) {
	terms[0].hi = 1
	for n := 1; n < len(terms); n++ {
		terms[n] = terms[n-1].mul(x).div(pair{hi: float64(n)})
	}
	return terms
}

// pairExp returns e^x, rounded.
func pairExp(x pair) float64 {
	if !(math.Abs(x.hi) < 750) {
		return math.Exp(x.hi)
	}
	k := math.RoundToEven(x.hi * (steps / math.Ln2))
	r := x.add(ln2.times(-k / steps))
	tail := r.hi * r.hi * (1./2 + r.hi*(1./6+r.hi*(1./24+r.hi*(1./120+r.hi/720))))
	base := table().powersOfTwo[int(k)&(steps-1)]
	return math.Ldexp(base.add(base.mul(pair{r.hi, r.lo + tail})).hi, int(math.Floor(k/steps)))
}

// pairLog returns the logarithm of a finite x above zero.
func pairLog(x float64) pair {
	fraction, exponent := math.Frexp(x)
	if fraction < 0.75 {
		fraction, exponent = 2*fraction, exponent-1
	}
	i := math.RoundToEven(fraction * steps)
	// With s = (f - c) / (f + c), ln(f / c) is 2 (s + s³/3 + s⁵/5 + ...).
	s := pair{hi: fraction - i/steps}.div(exactSum(fraction, i/steps))
	square := s.hi * s.hi
	tail := s.hi * square * (1./3 + square*(1./5+square/7))
	return ln2.times(float64(exponent)).add(table().logarithms[int(i)]).add(pair{2 * s.hi, 2 * (s.lo + tail)})
}

// pairSinCos returns the sine and the cosine of x.
func pairSinCos(x float64) (sin, cos pair) {
	if !(math.Abs(x) < 1<<40) {
		sin.hi, cos.hi = math.Sincos(x)
		return sin, cos
	}
	quarters := math.RoundToEven(x / halfPi.hi)
	r := pair{hi: x}.add(exactProduct(-quarters, halfPi.hi)).add(exactProduct(-quarters, halfPi.lo)).
		add(pair{hi: -quarters * halfPiRest})
	i := math.RoundToEven(r.hi * steps)
	r = exactSum(r.hi-i/steps, r.lo)

	square := r.hi * r.hi
	smallSin := pair{r.hi, r.lo - r.hi*square*(1./6-square*(1./120-square/5040))}
	smallCos := normalized(1, -square*(1./2-square*(1./24-square/720)))
	nearSin, nearCos := table().sines[int(math.Abs(i))], table().cosines[int(math.Abs(i))]
	if i < 0 {
		nearSin = nearSin.neg()
	}
	sin = nearSin.mul(smallCos).add(nearCos.mul(smallSin))
	cos = nearCos.mul(smallCos).add(nearSin.mul(smallSin).neg())
	for range int64(quarters) & 3 {
		sin, cos = cos, sin.neg()
	}
	return sin, cos
}

// pairAngle returns the angle of the point (x, y), by one step of Newton's method from Go's answer.
func pairAngle(y, x pair) float64 {
	angle := math.Atan2(y.hi, x.hi)
	sin, cos := pairSinCos(angle)
	step := y.mul(cos).add(x.mul(sin).neg()).hi / (x.hi*cos.hi + y.hi*sin.hi)
	if angle == 0 || !(math.Abs(step) < 1e-10) { // Zeros and infinities have exact answers already.
		return angle
	}
	return angle + step
}
