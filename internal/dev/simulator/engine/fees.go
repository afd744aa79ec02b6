package engine

// allBasisPoints is 100%.
const allBasisPoints = 10_000

// Fees are what a gateway charges a merchant. The zero value charges nothing. Amounts are in the provider's own unit.
type Fees struct {
	// BasisPoints and Flat together are the fee for a charge. 290 basis points are 2.9%.
	BasisPoints int64 `json:"basis_points"`
	Flat        int64 `json:"flat"`
	// Dispute is the fee for a chargeback.
	Dispute int64 `json:"dispute"`
	// TaxBasisPoints is the tax on each fee.
	TaxBasisPoints int64 `json:"tax_basis_points"`
}

func (f Fees) valid() bool {
	return min(f.BasisPoints, f.Flat, f.Dispute, f.TaxBasisPoints) >= 0 && max(f.BasisPoints, f.TaxBasisPoints) <= allBasisPoints
}

func (f Fees) costOf(m Movement) (fee, tax int64) {
	switch m.Kind {
	case MovementCharge:
		fee = share(m.Amount, f.BasisPoints) + f.Flat
	case MovementChargeback:
		fee = f.Dispute
	default:
	}
	return fee, share(fee, f.TaxBasisPoints)
}

// share rounds half up. It divides first, so that a large amount cannot overflow.
func share(amount, basisPoints int64) int64 {
	return amount/allBasisPoints*basisPoints + (amount%allBasisPoints*basisPoints+allBasisPoints/2)/allBasisPoints
}
