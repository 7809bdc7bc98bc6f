gameid = minetest
