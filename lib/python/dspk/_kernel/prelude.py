"""Functions of the dialect that give Python's operations their meaning.

A translation holds those that it calls. The checks take the array FAULT, into
which they accumulate their `%number` if Python would have raised an exception.
"""

FAULT = "dspk_fault"
_CHECK = f"  dspk.accumulate max %number, %{FAULT}[] where"

PRELUDE = {
    "smaller": "(%a, %b) = %b < %a ? %b : %a",
    "larger": "(%a, %b) = %b > %a ? %b : %a",
    "fmin": "(%a, %b) = isnan(%a) or %b < %a ? %b : %a",
    "fmax": "(%a, %b) = isnan(%a) or %b > %a ? %b : %a",
    "floor_divide": ("(%a, %b) = %b == 0 ? %a / %b : round((%a - %a mod %b) / %b)"),
    "complex_power": "(%a, %b) = %b == 0 ? 1.0 : (%a == 0 ? %a : exp(%b * log(%a)))",
    "sign": "(%a) = %a > 0 ? 1.0 : (%a < 0 ? -1.0 : %a)",
    "tan": "(%a) = sin(%a) / cos(%a)",
    "asin": "(%a) = atan2(%a, sqrt((1 - %a) * (1 + %a)))",
    "acos": "(%a) = atan2(sqrt((1 - %a) * (1 + %a)), %a)",
    "atan": "(%a) = atan2(%a, 1.0)",
    "cosh": "(%a) = 0.5 * exp(%a / 2) * exp(%a / 2) + 0.5 / exp(%a / 2) / exp(%a / 2)",
    "sinh": "(%a) = tanh(%a) * @cosh(%a)",
    "sinc": "(%a) = %a == 0 ? 1.0 : sin(pi * %a) / (pi * %a)",
    "isinf": "(%a) = abs(%a) == inf",
    "wrapped": "(%i, %length) = %i < 0 ? %i + %length : %i",
    "within": f"""(%v, %low, %high, %{FAULT}, %number) {{
{_CHECK} (%v < %low)
{_CHECK} (%v > %high)
  dspk.yield %v
}}""",
    "at_least": f"""(%v, %low, %{FAULT}, %number) {{
{_CHECK} (%v < %low)
  dspk.yield %v
}}""",
    "divisor": f"""(%v, %{FAULT}, %number) {{
{_CHECK} (%v == 0)
  dspk.yield %v == 0 ? 1 : %v
}}""",
    "whole": f"""(%v, %{FAULT}, %number) {{
{_CHECK} (not abs(%v) < {2.0**63})
  dspk.yield i64(%v)
}}""",
    "product": f"""(%a, %b, %{FAULT}, %number) {{
{_CHECK} (abs(f64(%a) * f64(%b)) > {2.0**63 - 2048})
  dspk.yield i64(%a) * i64(%b)
}}""",
    "after": "(%checked, %v) = %v",
}
