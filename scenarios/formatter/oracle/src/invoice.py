"""Invoice totals, in whole cents."""

TAX_PERCENT = {"standard": 20, "reduced": 5, "exempt": 0}


def subtotal(lines):
    return sum(price * quantity for price, quantity in lines)


def total(lines, band="standard"):
    if band not in TAX_PERCENT:
        raise ValueError(f"unknown tax band: {band}")
    net = subtotal(lines)
    return net + (net * TAX_PERCENT[band] + 50) // 100  # half a cent rounds up
