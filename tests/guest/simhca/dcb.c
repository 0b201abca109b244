// SPDX-License-Identifier: GPL-2.0 OR MIT
/* An interface's priority flow control. The kernel itself keeps the table of DSCP values. */
#include "simhca.h"

static int ieee_getpfc(struct net_device *netdev, struct ieee_pfc *pfc)
{
	struct sim_interface *interface = netdev_priv(netdev);
	int err = sim_interface_call(interface, SIM_IEEE_GETPFC);
	unsigned int i;

	pfc->pfc_cap = IEEE_8021QAZ_MAX_TCS;
	pfc->pfc_en = READ_ONCE(interface->link.pfc);
	for (i = 0; i < IEEE_8021QAZ_MAX_TCS; i++) {
		sim_read_standard(interface, &pfc->requests[i], "pfc_requests/%u", i);
		sim_read_standard(interface, &pfc->indications[i], "pfc_indications/%u", i);
	}
	return err;
}

static int ieee_setpfc(struct net_device *netdev, struct ieee_pfc *pfc)
{
	struct sim_interface *interface = netdev_priv(netdev);
	int err = sim_interface_call(interface, SIM_IEEE_SETPFC);

	if (!err)
		WRITE_ONCE(interface->link.pfc, pfc->pfc_en);
	return err;
}

static u8 getdcbx(struct net_device *netdev)
{
	return DCB_CAP_DCBX_HOST | DCB_CAP_DCBX_VER_IEEE;
}

const struct dcbnl_rtnl_ops sim_dcb_ops = {
	.getdcbx = getdcbx,
	.ieee_getpfc = ieee_getpfc,
	.ieee_setpfc = ieee_setpfc,
};
