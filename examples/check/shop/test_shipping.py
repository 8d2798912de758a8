from shipping import shipping_fee


def test_small_order_pays_the_fee():
    assert shipping_fee(1000) == 499
