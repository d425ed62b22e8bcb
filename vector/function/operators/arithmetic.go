package operators

import (
	"slices"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/function"
)

// operator returns the entry of an operator on numbers. Its overloads for smallint, integer
// and bigint are looked up by its symbol, and others follow them.
func operator(symbol, summary string, others ...[]function.Overload) function.Function {
	integers := slices.Concat(
		integerOverloads[int16](symbol), integerOverloads[int32](symbol), integerOverloads[int64](symbol))
	return function.Function{
		Name: symbol, Category: "Arithmetic", Summary: summary, Overloads: append(integers, slices.Concat(others...)...),
	}
}

func arithmetic() []function.Function {
	return []function.Function{
		operator("+", "Adds, or returns its one operand.",
			floatInfix(addFloats, addFloats), floatPrefix(keep, keep),
			numericInfix(sign(1).bindSum), numericPrefix(keep, func(d decimal.Decimal) decimal.Decimal { return d })),
		operator("-", "Subtracts, or negates.",
			floatInfix(subtractFloats, subtractFloats), floatPrefix(negateFloats, negateFloats),
			numericInfix(sign(-1).bindSum), numericPrefix(negateIntegers, decimal.Decimal.Neg)),
		operator("*", "Multiplies.", floatInfix(multiplyFloats, multiplyFloats), numericInfix(bindProduct)),
		operator("/", "Divides. A quotient of integers is truncated towards zero.",
			floatInfix(divideFloats, divideFloats), numericInfix(bindWide(decimal.Div))),
		operator("%", "Returns the remainder, with the sign of the dividend.", numericInfix(bindWide(decimal.Mod))),
		operator("@", "Returns the absolute value.",
			floatPrefix(absFloats, absFloats), numericPrefix(absIntegers, decimal.Decimal.Abs)),
	}
}

func bitwise() []function.Function {
	return []function.Function{
		operator("&", "Returns the bits that both have."),
		operator("|", "Returns the bits that either has."),
		operator("#", "Returns the bits that only one has."),
		operator("~", "Inverts every bit."),
		operator("<<", "Shifts to the left, without a check for overflow."),
		operator(">>", "Shifts to the right, keeping the sign."),
	}
}

func integerOverloads[T integer](symbol string) []function.Overload {
	kind := kindOf[T]()
	shift := func(compute loop[T, int32, T]) function.Overload {
		return function.Stateful(compute.kernels(kind.Type()), kind, kind, vector.Int4)
	}
	switch symbol {
	case "+":
		return []function.Overload{infix(kind, addIntegers[T]), prefix(kind, keep[T])}
	case "-":
		return []function.Overload{infix(kind, subtractIntegers[T]), prefix(kind, negateIntegers[T])}
	case "*":
		return []function.Overload{infix(kind, multiplyIntegers[T])}
	case "/":
		return []function.Overload{division(divideIntegers[T], quotientsBy[T])}
	case "%":
		return []function.Overload{division(moduloIntegers[T], remaindersBy[T])}
	case "@":
		return []function.Overload{prefix(kind, absIntegers[T])}
	case "&":
		return []function.Overload{infix(kind, andBits[T])}
	case "|":
		return []function.Overload{infix(kind, orBits[T])}
	case "#":
		return []function.Overload{infix(kind, xorBits[T])}
	case "~":
		return []function.Overload{prefix(kind, invertBits[T])}
	case "<<":
		return []function.Overload{shift(shiftLeft[T])}
	}
	return []function.Overload{shift(shiftRight[T])}
}

func floatInfix(reals loop[float32, float32, float32], doubles loop[float64, float64, float64]) []function.Overload {
	return append([]function.Overload{infix(vector.Float4, reals)}, withMixedFloats(infix(vector.Float8, doubles))...)
}

func floatPrefix(reals loop[float32, float32, float32], doubles loop[float64, float64, float64]) []function.Overload {
	return []function.Overload{prefix(vector.Float4, reals), prefix(vector.Float8, doubles)}
}

func keep[T vector.Value](out, a, _ []T) error {
	copy(out, a)
	return nil
}
