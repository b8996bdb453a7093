<?php
/**
 * Removes all that the plugin has stored. WooCommerce may be inactive by now, so none of its code is used.
 */

defined( 'WP_UNINSTALL_PLUGIN' ) || exit;

function product_messaging_uninstall_site(): void {
	global $wpdb;

	$wpdb->query( "DROP TABLE IF EXISTS {$wpdb->prefix}product_messaging_queue" );
	foreach ( array( 'connection', 'contact', 'pause', 'error' ) as $name ) {
		delete_option( "product_messaging_$name" );
	}

	$tables     = $wpdb->get_col( 'SHOW TABLES' );
	$is_our_key = $wpdb->prepare( 'meta_key LIKE %s', $wpdb->esc_like( '_product_messaging_' ) . '%' );
	$conditions = array(
		'postmeta'                   => $is_our_key,
		'wc_orders_meta'             => $is_our_key,
		'woocommerce_order_itemmeta' => $is_our_key,
		'actionscheduler_logs'       => "action_id IN (SELECT action_id FROM {$wpdb->prefix}actionscheduler_actions WHERE hook = 'product_messaging_send')",
		'actionscheduler_actions'    => "hook = 'product_messaging_send'",
		'actionscheduler_groups'     => "slug = 'product-messaging'",
	);
	foreach ( $conditions as $table => $condition ) {
		if ( in_array( $wpdb->prefix . $table, $tables, true ) ) {
			$wpdb->query( "DELETE FROM {$wpdb->prefix}$table WHERE $condition" );
		}
	}
}

if ( is_multisite() ) {
	foreach ( get_sites( array( 'number' => 0 ) ) as $product_messaging_site ) {
		switch_to_blog( $product_messaging_site->id );
		product_messaging_uninstall_site();
		restore_current_blog();
	}
} else {
	product_messaging_uninstall_site();
}
