"""Growing trees and walking them. One grower serves every task and every split rule."""
